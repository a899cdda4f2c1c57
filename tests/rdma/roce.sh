#!/bin/sh
# roce.sh BIN TEST_ROCE [UCX]: the checks inside a guest of rdma-vm that has six devices.
. "$(dirname "$0")/../programs/expect.sh"
impair=$(dirname "$0")/impair roce=$2
PATH=$PATH:/usr/sbin:/sbin

# job RANKS COMMAND: runs a line of shell on each rank, in which $device is the rank's.
job() {
    gcoll-run -n "$1" sh -c 'device=rxe$GCOLL_RANK; export GCOLL_VERBS_DEVICE=$device; '"$2"
}

lost() {
    tc -s filter show dev rdma1 ingress | grep -o 'dropped [0-9]*'
}

echo "On Soft-RoCE, not on a NIC"
expect 0 '^it conforms$' "$roce" conform
expect 0 'verbs +available: rxe0:1, RoCE with GID 1,' gcoll-info
expect 0 '^3 ranks summed 100000 floats over rxe0: 3, ..., 6$' job 3 'example-verbs-allreduce $device'
expect 0 '^Rank 2 has 100000 of 100000' job 3 'example-verbs-multicast $device'

export GCOLL_TRANSPORTS=verbs
expect 0 '^rank 3 passed the collectives$' job 4 "$roce collectives"
expect 0 'using plain verbs, because on rank 0 rxe0 is not an mlx5 device' \
    job 2 'GCOLL_TRANSPORTS=mlx5 example-allreduce'
expect 1 'on rank 1, because rxe1 could not .*locked memory is 64 KiB' \
    job 2 '[ $device = rxe0 ] || set -- prlimit --memlock=65536 setpriv --bounding-set=-ipc_lock
           "$@" example-allreduce'

export GCOLL_MULTICAST=on GCOLL_MULTICAST_TIMER=20ms
expect 0 '^the root sent 1\.[0-2]. times' job 4 "$roce multicast"
for fate in '5 5 5' 30 100; do
    "$impair" $fate
    expect 0 '^rank 3 passed the multicast$' job 4 "$roce multicast"
    printf 'Loss, duplicates and reordering of %s%%: %s\n' "$fate" "$output" | grep root
    expect 0 'dropped [1-9]' lost
done
"$impair" 0
unset GCOLL_MULTICAST

if [ -n "${3-}" ]; then
    export GCOLL_TRANSPORTS=ucp UCX_TLS=rc_verbs,ud_verbs UCX_IB_GID_INDEX=1 UCX_UD_VERBS_ETH_DGID_CHECK=n
    expect 0 '^rank 1 passed the collectives$' job 2 "UCX_NET_DEVICES=\$device:1 $roce collectives"
else
    echo "[SKIP] UCP on Soft-RoCE: no UCX 1.13 or later"
fi

ip link set rdma1 down
expect 1 'verbs is unavailable on rank 1, because rxe1:1 is not up' \
    job 2 'GCOLL_TRANSPORTS=verbs example-allreduce'

[ "$failures" = 0 ]
