#!/bin/sh
# suite.sh MPI LAYER PROGRAM RANKS [device]: runs the parts of the test program under the layer.
here=$(cd "$(dirname "$0")" && pwd)
. "$here/mpi.sh"
program=$3 ranks=$4

# reported ARGUMENT...: the program passes, and the layer's one report has the counts that it expects.
reported() {
    expect 0 '^expected: ' layered "$ranks" "$@"
    lacks 'not a setting'
    report=$(echo "$output" | sed -n 's/^expected:/gcoll-mpi:/p')
    expect 0 '' test "$(echo "$output" | grep '^gcoll-mpi: served')" = "$report"
    echo "$report"
}

if [ "${5-}" = device ]; then
    reported "$program" device
    exit $failures
fi
reported GCOLL_TIMEOUT=20ms "$program" host odd communicators errors

# One rank's bad setting makes all pass their calls on.
reported sh -c '[ "${PMI_RANK-$OMPI_COMM_WORLD_RANK}" = 0 ] || export GCOLL_LOG_LEVEL=loud
    exec "$0" teamless' "$program"

expect 0 "GCOLL_MPI_REPORT is 'maybe'" layered 1 GCOLL_MPI_REPORT=maybe "$program"
lacks 'gcoll-mpi: served'
exit $failures
