# shellcheck shell=sh
# What the checks under MPI share. Their arguments begin with the MPI's name and the layer's path.
mpi=$1 layer=$2
. "$here/../programs/expect.sh"
in_scratch
export TMPDIR="$work" OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1 GCOLL_MPI_REPORT=y

# need WHAT COMMAND...: skips the test unless the command works.
need() {
    what=$1
    shift
    "$@" >/dev/null 2>&1 && return
    echo "[SKIP] libgcoll-mpi.so under $mpi, for want of $what"
    exit 77
}
need "mpiexec.$mpi" command -v "mpiexec.$mpi"

# layered RANKS [VARIABLE=VALUE...] COMMAND...: runs it on this node, with the layer preloaded.
layered() {
    ranks=$1
    shift
    set -- -n "$ranks" env LD_PRELOAD="$layer" "$@"
    if [ "$mpi" = openmpi ]; then
        timeout 100 mpiexec.openmpi --oversubscribe --bind-to none --mca mpi_yield_when_idle 1 \
            --mca pml ob1 --mca btl self,vader --mca odls_base_sigkill_timeout 0 "$@"
    else
        UCX_TLS=self,sm timeout 100 mpiexec.mpich -launcher fork "$@"
    fi
}
