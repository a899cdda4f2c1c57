#!/bin/sh
# launchers.sh BIN: a program under real mpirun and mpiexec, and under the variables of srun and
# torchrun. It moves to network and mount namespaces of its own, where 127.0.0.x play the nodes.
# shellcheck disable=SC2016,SC2086
if [ $# = 1 ] && unshare -rnm ip link set lo up 2>/dev/null; then
    exec unshare -rnm "$0" "$1" apart
fi
here=$(dirname "$0")
. "$here/../programs/expect.sh"
include=$here/../../include apart=${2:-}
[ -z "$apart" ] || ip link set lo up
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
export TMPDIR="$work" OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1
PATH=$work:$PATH

script() {
    printf '#!/bin/sh\n%s\n' "$2" >"$work/$1"
    chmod +x "$work/$1"
}

script sum 'exec timeout 20 example-allreduce'
script wrap '"$@"; exit $?'
# stepd STEP COMMAND...: a parent with the title of Slurm's daemon.
script stepd 'exec bash -c '\''exec -a "slurmstepd: [$0]" sh "$TMPDIR/wrap" "$@"'\'' "$@"'
# ranks N VARIABLE COMMAND...: a launcher that counts its processes in VARIABLE.
script ranks 'n=$1 name=$2 pids= && shift 2
while [ $((n -= 1)) -ge 0 ]; do env "$name=$n" "$@" & pids="$pids $!"; done
status=0 && for pid in $pids; do wait "$pid" || status=1; done; exit $status'
# meet NAME COMMAND...: rank 1 waits until two jobs' rank 0 have begun, so that the jobs overlap.
script meet 'name=$TMPDIR/$1 && shift
[ "${PMI_RANK:-$OMPI_COMM_WORLD_RANK}" = 0 ] && echo >>"$name"
until [ "$(cat "$name" 2>/dev/null | wc -l)" = 2 ]; do sleep 0.05; done
[ "${PMI_RANK:-$OMPI_COMM_WORLD_RANK}" = 0 ] || sleep 0.2; "$@"'

two='^2 ranks, whose numbers add up to 1$'
three='^3 ranks, whose numbers add up to 3$'
batch='SLURM_JOB_ID=7 SLURM_PROCID=0 SLURM_NTASKS=3 SLURM_JOB_NODELIST=n[1-3]'
step="SLURM_JOB_ID=$$ SLURM_STEP_ID=0 SLURM_STEP_NUM_TASKS"
torch='TORCHELASTIC_RUN_ID=none TORCHELASTIC_RESTART_COUNT=0 MASTER_PORT=29500 WORLD_SIZE'
srun="ranks 3 SLURM_PROCID $step=3 SLURM_STEP_NUM_NODES=1 SLURM_STEP_NODELIST=n1"
srun_one="ranks 1 SLURM_PROCID $step=1 SLURM_STEP_NUM_NODES=1 SLURM_STEP_NODELIST=n1"
torchrun="ranks 3 RANK $torch=3 LOCAL_WORLD_SIZE=3 MASTER_ADDR=localhost"
set -f

expect 0 '^1 ranks' env $batch sum
expect 0 '^1 ranks' stepd $$.batch env $batch $step=3 PMI_RANK=0 PMI_SIZE=3 wrap sum
expect 0 "$three" stepd $$.0 $srun wrap sum
expect 0 "$three" $srun sh -c 'RANK=$SLURM_PROCID WORLD_SIZE=3 exec sum'
expect 0 "$three" ranks 3 GCOLL_RANK GCOLL_SIZE=3 wrap sum
expect 0 "$three" env $batch $srun wrap sum
expect 0 "$three" $torchrun wrap wrap sum
expect 0 "$three" $srun_one wrap $torchrun sum
expect 0 "$three" gcoll-run -n 1 $srun sum
expect 0 "$two" $srun_one gcoll-run -n 2 wrap sum
expect 0 "$two" env GCOLL_RANK=0 GCOLL_SIZE=9 GCOLL_ROOT=outer gcoll-run -n 2 sum
expect 0 "$two" ranks 2 OMPI_COMM_WORLD_RANK OMPI_COMM_WORLD_SIZE=2 $batch sum
expect 1 'set GCOLL_LAUNCHER' $srun RANK=0 WORLD_SIZE=1 sum
expect 0 "$three" $srun RANK=0 WORLD_SIZE=1 GCOLL_LAUNCHER=slurm sum

# under_mpi NAME MPICC SPREAD LAUNCHER...: SPREAD has the flags for one rank on each of two nodes.
under_mpi() {
    name=$1 mpicc=$2 spread=$3
    shift 3
    if ! command -v "$1" >/dev/null; then
        echo "[SKIP] $name, for want of $1"
        return
    fi
    expect 0 "$three" env $batch "$@" -n 3 wrap sum
    expect 0 "$two" $srun_one "$@" -n 2 sum
    expect 0 "$three" "$@" -n 1 gcoll-run -n 3 sum
    expect 1 'set GCOLL_LAUNCHER' "$@" -n 1 env RANK=0 WORLD_SIZE=2 sum
    mkdir "$work/$name-0" "$work/$name-1" # Two mpirun would race to make one folder.
    expect 0 "$two" gcoll-run -n 1 ranks 2 JOB sh -c 'work=$TMPDIR TMPDIR=$TMPDIR/$0-$JOB
        "$@" -n 2 env TMPDIR="$work" meet "$0" sum' "$name" "$@"
    if [ -n "$apart" ]; then
        expect 1 'spans nodes.*GCOLL_ROOT.*callback' "$@" $spread -n 2 sum
        # As in a batch job, the ranks get Slurm variables that are not their daemon's.
        expect 0 "$two" "$@" $spread -n 2 env GCOLL_ROOT=127.0.0.2:5000 $batch $step=2 sum
    fi
    if "$mpicc" -E -include mpi.h "$here/mpi.c" -I"$include" >/dev/null 2>&1; then
        "$mpicc" -std=c11 -Wall -Wextra -Werror -I"$include" "$here/mpi.c" -o "$work/mpi"
        expect 0 '^gathered 3$' "$@" -n 3 "$work/mpi"
    else
        echo "[SKIP] the bootstrap of $name, for want of $mpicc and mpi.h"
    fi
}

script remote 'mkdir "$TMPDIR/$$" && shift && TMPDIR=$TMPDIR/$$ exec sh -c "$*"'
under_mpi openmpi mpicc.openmpi '--mca plm_rsh_agent remote --host 127.0.0.2,127.0.0.3' \
    mpirun.openmpi --oversubscribe --mca odls_base_sigkill_timeout 0
under_mpi mpich mpicc.mpich '-hosts 127.0.0.2,127.0.0.3' mpiexec.mpich -launcher fork
if command -v mpiexec.mpich >/dev/null; then
    expect 0 "$two" mpiexec.mpich -launcher fork -n 2 mpiexec.mpich -launcher fork -n 2 sum
fi

if [ -z "$apart" ]; then
    echo '[SKIP] jobs across nodes, for want of namespaces'
    exit $((failures != 0))
fi

# A node finds its own name at 127.0.1.1, as on Debian. The others find it elsewhere.
echo 'hosts: files' >"$work/nsswitch.conf"
[ ! -e /etc/nsswitch.conf ] || mount --bind "$work/nsswitch.conf" /etc/nsswitch.conf
echo '127.0.1.1 gpu07' >"$work/hosts0"
echo '127.0.0.2 gpu07' >"$work/hosts1"
script node 'rank=$(printenv "$1") && shift
exec unshare -m sh -c '\''mount --bind "$0" /etc/hosts && exec "$@"'\'' "$TMPDIR/hosts$((rank > 0))" "$@"'
expect 0 "$three" ranks 3 GCOLL_RANK GCOLL_SIZE=3 GCOLL_ROOT=gpu07:5000 node GCOLL_RANK sum
expect 0 "$three" $srun SLURM_STEP_NUM_NODES=3 'SLURM_STEP_NODELIST=gpu[07-08],x' \
    node SLURM_PROCID sum
expect 0 "$three" $torchrun LOCAL_WORLD_SIZE=1 MASTER_ADDR=gpu07 node RANK sum
expect 1 "look up rank 0's host 'gpu08'" \
    env GCOLL_RANK=1 GCOLL_SIZE=2 GCOLL_ROOT=gpu08:5000 node GCOLL_RANK sum

# listeners COMMAND...: starts a rank 0 that waits, and counts the TCP ports that it listens on.
listeners() {
    "$@" example-allreduce &
    for _ in $(seq 200); do
        ss -Hlxtp | grep -q "pid=$!," && break
        sleep 0.05
    done
    ss -Hltp | grep -c "pid=$!,"
}

waiting="env RANK=0 $torch=2 MASTER_ADDR=127.0.0.2"
listeners $waiting LOCAL_WORLD_SIZE=2 >"$work/count"
kill $!
expect 0 '^0$' cat "$work/count"
# It holds the job's first port, as another attempt, so that the job must take its second.
listeners $waiting TORCHELASTIC_RESTART_COUNT=7 >"$work/count"
expect 0 '^1$' cat "$work/count"
expect 0 "$two" $waiting ranks 2 RANK sum
kill $!

[ "$failures" = 0 ]
