#!/bin/sh
# count.sh PROGRAM: prints the instructions of count.c's functions, and holds the path to its bar.
set -eu
if ! command -v valgrind >/dev/null; then
    echo "[SKIP] counting instructions needs valgrind"
    exit 77
fi
out=$(mktemp)
trap 'rm -f "$out"' EXIT

# count PATTERN: the instructions of one round in the functions that match.
count() {
    rounds=$(valgrind -q --tool=callgrind --fair-sched=yes --toggle-collect="$1" \
        --callgrind-out-file="$out" "$program")
    echo $(($(sed -n 's/^totals: //p' "$out") / rounds))
}

program=$1
path=$(count 'counted_po*')
send=$(count 'counted_send*')
progress=$(count 'counted_progress*')
echo "An 8-byte send on the mlx5 path: $path instructions to post it and poll its completion;"
echo "with the protocol, $send in the transport's send and $progress in its progress"
[ "$path" -gt 0 ] && [ "$path" -lt 150 ]
