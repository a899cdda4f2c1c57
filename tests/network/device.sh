#!/bin/sh
# device.sh BIN TEST_DEVICE SHIM_FOLDER: device buffers, staged on real UCX and direct under the shim.
. "$(dirname "$0")/../programs/expect.sh"
on_nodes=$(dirname "$0")/on-nodes.sh
shim="env SHIM=yes LD_LIBRARY_PATH=$3:${LD_LIBRARY_PATH:-}"
bench='gcoll-bench -c all -n 1 -e 4K -f 500 --memory registered'

expect 0 'Failing: 0 ' "$2" --jobs 1 --verbose
expect 0 'Failing: 0 ' $shim "$2" --jobs 1 --verbose
if "$on_nodes" 0 true; then
    expect 0 '^# Wrong elements: 0 OK$' "$on_nodes" '4 1,3 0,2,5' $bench
    expect 0 '^shim: moved' "$on_nodes" '4 1,3 0,2,5' $shim $bench
else
    echo "[SKIP] device buffers across nodes: this needs iproute2, and leave to make namespaces"
fi

[ "$failures" = 0 ]
