#!/bin/bash
# ucx.sh FOLDER: installs Open MPI, UCC and UCX there with micromamba, and measures gcoll beside them
# over UCX's TCP on the loopback interface. Run nothing else meanwhile.
set -eu
top=$(dirname "$0")/../..
peers=$(realpath -m "$1")
if [ ! -x "$peers/bin/mpirun" ]; then
    command -v micromamba >/dev/null || { echo 'This needs micromamba.' >&2 && exit 1; }
    micromamba create -qy -p "$peers" -c conda-forge openmpi ucc ucx >/dev/null
fi
cc -std=c11 -O2 -D_GNU_SOURCE -I "$top/include" -isystem "$peers/include" "$top/bench/compare/ucx.c" \
    -o "$peers/compare-ucx" -L "$peers/lib" -Wl,-rpath,"$peers/lib" -lmpi -lucp -lucs -lm
export OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1
export UCX_TLS=tcp,self UCX_NET_DEVICES=lo UCC_TLS=ucp,self

# versus UCC FLAG...: UCC is 1 to have Open MPI hand its collectives to UCC.
versus() {
    "$peers/bin/mpirun" -n 2 --bind-to core --mca pml ucx --mca pml_ucx_tls any \
        --mca pml_ucx_devices any --mca coll_ucc_priority 100 --mca coll_ucc_enable "$1" \
        "$peers/compare-ucx" "${@:2}"
}

"$peers/bin/ucx_info" -v | head -n 1
"$peers/bin/ucc_info" -v | head -n 1
for flags in '' --own '--own --copy'; do
    echo "== Beside Open MPI $flags" && versus 0 $flags
    echo "== Beside UCC $flags" && versus 1 $flags
done
echo '== Beside bare UCP calls' && versus 0 --bare
echo "== The same, over UCX's shared memory" && UCX_TLS=sm,self versus 0 --bare
