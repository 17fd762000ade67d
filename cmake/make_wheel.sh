#!/usr/bin/env bash
# Makes a wheel in dist/ that holds the libraries which it needs, and their licences.
# `./dev package` runs it from the root, with the tools of python/requirements.txt on the PATH.
set -euo pipefail

work=$(mktemp --directory)
trap 'rm -r "$work"' EXIT

# A module would bring its whole stack along, and must match the drivers or the mpirun of its host.
SKIFF_CUDA=OFF SKIFF_MPI=OFF SKIFF_OPENCL=OFF \
  pip wheel --quiet --no-build-isolation --no-deps --wheel-dir "$work/bare" .
auditwheel repair --wheel-dir "$work/whole" "$work"/bare/*.whl &>"$work/log" || {
  cat "$work/log" >&2
  exit 1
}
wheel unpack --dest "$work/files" "$work"/whole/*.whl >/dev/null

# The first two are only headers, which are compiled in.
packages=(libdlpack-dev nlohmann-json3-dev)
for library in "$work"/files/*/*.libs/*; do
  # auditwheel has put a hash into its name.
  name=$(basename "$library" | sed -E 's/-[0-9a-f]{8}\./\./')
  packages+=("$(dpkg-query --search "*/$name" | sed -n '1s/:.*//p')")
done
licences=$(echo "$work"/files/*/*.dist-info/licenses)
for package in "${packages[@]}"; do cp "/usr/share/doc/$package/copyright" "$licences/$package"; done
site=$(python -c 'import sysconfig; print(sysconfig.get_path("purelib"))')
cp "$site"/nanobind-*.dist-info/licenses/LICENSE "$licences/nanobind"
# nanobind's hash map has its licence in the comment at the top.
sed '/\*\//q' "$site/nanobind/ext/robin_map/include/tsl/robin_map.h" >"$licences/robin-map"

wheel pack --dest-dir dist "$work"/files/* >/dev/null
