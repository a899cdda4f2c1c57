#!/bin/bash
# figures.sh BIN: measures the figures in docs/performance.md. Run nothing else meanwhile.
set -eu
bin=$1 top=$(dirname "$0")/..
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

grep -m 1 'model name' /proc/cpuinfo || uname -m
echo '== gcoll_reduce_local'
"$bin/host-reduce"

echo '== System calls of 2 processes that run 8-byte allreduces, start-up included'
for batch in 1 100000; do
    echo "$((14 * batch)) calls:"
    strace -f -c -U name,calls -S name -o "$work/$batch" "$bin/gcoll-run" -n 2 --bind \
        "$bin/gcoll-bench" -e 8 -n $batch >/dev/null
    grep -E 'total|yield|ppoll|sendmsg' "$work/$batch"
done

echo '== The cost of profiling'
"$bin/gcoll-run" -n 2 --bind "$bin/profile-cost"

echo '== A tuning run, and then its choices against the best forced algorithms'
"$bin/gcoll-run" -n 2 --bind "$bin/gcoll-bench" --tune "$work/tuned.conf" | tail -n 1
GCOLL_CONFIG_FILE=$work/tuned.conf "$bin/gcoll-run" -n 2 --bind "$bin/gcoll-bench" --versus best |
    tail -n 1

echo '== Memory of a job'
for ranks in 25 64 128 256; do
    "$bin/gcoll-run" -n $ranks "$bin/footprint"
done

echo '== Compile time at -O2'
for file in calls makes; do
    TIMEFORMAT="$file.c: %R s"
    time cc -std=c11 -O2 -I "$top/include" -c "$top/tests/package/user/$file.c" -o "$work/$file.o"
done
