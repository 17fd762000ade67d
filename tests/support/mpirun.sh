#!/bin/sh
# Usage: mpirun.sh shm|tcp ARGS...
# mpirun for tests: as root too, with more ranks than cores, and on nothing but shared memory or
# loopback. Naming the components also spares each start the search for network cards.
case $1 in
  shm) links=self,vader ;;
  tcp) links=self,tcp ;;
  *) echo "mpirun.sh: the first word must be shm or tcp" >&2 && exit 2 ;;
esac
shift
export OMPI_MCA_pml=ob1 OMPI_MCA_btl="$links" OMPI_MCA_osc=sm
export OMPI_MCA_btl_tcp_if_include=lo OMPI_MCA_oob_tcp_if_include=lo
export OMPI_MCA_plm=isolated OMPI_MCA_odls_base_sigkill_timeout=0
exec mpirun --allow-run-as-root --oversubscribe --bind-to none --stdin none "$@"
