#!/bin/sh
# check.sh CC [FLAG...]: compiles gcoll with no C library's headers, lists what the object lacks,
# and runs an allreduce with it.
here=$(dirname "$(realpath "$0")")
. "$here/../../programs/expect.sh"
include=$here/../../../include
in_scratch

"$@" -std=c11 -ffreestanding -nostdinc -isystem "$("$1" -print-file-name=include)" -I"$include" \
    -fno-stack-protector -c "$here/ranks.c" || exit
"$@" -std=c11 -I"$include" "$here/host.c" ranks.o -o ranks || exit

expect 0 memcpy nm --undefined-only --just-symbols ranks.o
# shellcheck disable=SC2086
echo undefined: $output
# Those that os/libc.h declares, and then the linker's and the compiler's own.
allowed='mem(cpy|move|set|cmp)|str(len|chr|cmp)|v?snprintf|qsort|_GLOBAL_OFFSET_TABLE_|__aarch64_.*'
output=$(echo "$output" | grep -Evx "$allowed")
lacks .

expect 0 '^3000 of 3000 sums are right$' ./ranks nothing
for part in allocator clock; do
    expect 1 "needs the config's allocator and clock" ./ranks $part
done

[ "$failures" = 0 ]
