#!/bin/sh
# if_present.sh PATH COMMAND...: runs the command, or tells ctest to skip it if PATH is absent.
if [ ! -e "$1" ]; then
  echo "Skipped: there is no $1"
  exit 77
fi
shift
exec "$@"
