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
