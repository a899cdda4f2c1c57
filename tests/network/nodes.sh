#!/bin/sh
# nodes.sh BIN TEST_NODES FAKES: jobs that span nodes.
. "$(dirname "$0")/../programs/expect.sh"
on_nodes=$(dirname "$0")/on-nodes.sh
if ! "$on_nodes" 0 true; then
    echo "[SKIP] jobs across nodes: this needs iproute2, and leave to make namespaces"
    exit 77
fi

expect 0 '^rank 5 passed$' "$on_nodes" '4 1,3 0,2,5' "$2"
quiet
expect 0 '^3 ranks, whose numbers add up to 3$' "$on_nodes" '0 1 2' example-allreduce
expect 0 '^100 right sums' "$on_nodes" '0,2 1' example-task-runtime

# Multicast goes by UDP beside ucp, to ranks that share a node too.
cast='gcoll-bench -c bcast -a multicast -n 1 -b 1K -e 1M -f 32'
expect 0 '^# Wrong elements: 0 OK$' env GCOLL_MULTICAST=on GCOLL_MULTICAST_INTERFACE=eth0 \
    "$on_nodes" '0,2 1' $cast
expect 0 "not using multicast, because rank 0 .* no network interface 'none'" \
    env GCOLL_MULTICAST=try GCOLL_MULTICAST_INTERFACE=none "$on_nodes" '0,2 1' example-allreduce

# Every rank must fail, or fall back, and none by the timeout.
expect 1 'on 2 nodes that share no memory' env GCOLL_TRANSPORTS=shm "$on_nodes" '0,2 1' example-allreduce
expect 1 'rank 1 could not get its shared memory.*2 ranks need 6 MiB' \
    env NODE_SHM=1m "$on_nodes" '0,2 1,3' example-allreduce
expect 0 'using ucp alone, because rank 1 could not get its shared memory' \
    env NODE_SHM=1m GCOLL_TRANSPORTS=shm,ucp "$on_nodes" '0,2 1,3' example-allreduce
expect 1 'ucp is unavailable on rank 2, because UCX is version 1.12' "$on_nodes" '0,1 2' \
    sh -c '[ $GCOLL_RANK != 2 ] || export LD_LIBRARY_PATH=$0; exec example-allreduce' "$3/old"

# Ranks of one network namespace share rank 0's segment, whatever their own /dev/shm is.
expect 0 '^2 ranks, whose numbers add up to 1$' env GCOLL_TRANSPORTS=shm "$on_nodes" 0,1 \
    unshare --mount sh -c 'mount -t tmpfs tmpfs /dev/shm && exec example-allreduce'

[ "$failures" = 0 ]
