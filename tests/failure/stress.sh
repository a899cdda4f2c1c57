#!/bin/sh
# stress.sh BUILD [SEED]: the long runs of these tests, for the figures in docs/failure.md. A failure
# prints the seed that replays it. It takes about 11 minutes.
set -eu
build=$(realpath "$1") seed=${2:-0}
PATH=$build/bin:$build/tests/bin:$PATH
tests=$(dirname "$0")/..

echo "== Kills over shm"
test-kills -n 500 --seed "$seed"

echo "== Kills over UCP, on TCP"
if gcoll-info | grep -Eq 'ucp +available'; then
    # UCX would log each connection that a dead rank refuses.
    GCOLL_TRANSPORTS=ucp UCX_TLS=tcp UCX_NET_DEVICES=lo UCX_LOG_LEVEL=fatal \
        test-kills -n 250 --seed $((seed + 500))
else
    echo "[SKIP] no UCX"
fi

echo "== Kills over CUDA IPC"
if command -v gpu-probe >/dev/null; then
    sh "$tests/gpu/with-driver.sh" gpu-probe "$build/tests/standin" \
        test-kills -n 250 --seed $((seed + 750)) --device
else
    echo "[SKIP] no CUDA headers"
fi

echo "== Kills over verbs, on Soft-RoCE"
if "$tests/rdma/rdma-vm" -- true; then
    "$tests/rdma/rdma-vm" -t 900 -d 3 -e GCOLL_TRANSPORTS=verbs -- \
        test-kills -n 10 --seed $((seed + 1000)) --ranks 3 --roce
else
    echo "[SKIP] no guest"
fi

echo "== The simulator"
printf '%s\n' "$seed" $((seed + 50000)) | xargs -P 2 -n 1 test-chaos -n 50000 --seed

echo "== Endurance"
gcoll-run -n 2 test-endurance --calls 10000000 --teams 10000 --wait 10
