#!/bin/sh
# settings.sh BIN TOP: settings as an operator meets them.
. "$2/tests/programs/expect.sh"
in_scratch

printf 'gcoll_lanes = 3\r\nGCOLL_TIMEOUT="2 min"\r\n' >my.conf
expect 0 '^GCOLL_LANES=3  # from my.conf:1$' env GCOLL_CONFIG_FILE=my.conf GCOLL_TIMEOUT=5s gcoll-info --config
has '^GCOLL_TIMEOUT=5s  # from the environment$'
printf '%s\n' "$output" >again.conf
expect 0 '^GCOLL_TIMEOUT=5s  # from again.conf:[0-9]+$' env GCOLL_CONFIG_FILE=again.conf gcoll-info --config
lacks '^gcoll: '
expect 1 "GCOLL_LANES is '9'; it takes" env GCOLL_LANES=9 gcoll-info --config
lacks '^GCOLL_'
expect 1 'could not write' sh -c 'gcoll-info --config >/dev/full'
expect 0 '' sh -c "gcoll-info --reference | diff - '$2/docs/settings-reference.md'"
expect 1 'ranks 0 and 1 differ in GCOLL_TUNE' gcoll-run -n 2 sh -c \
    'GCOLL_TUNE=allreduce:@$([ $GCOLL_RANK = 0 ] && echo ring || echo recursive_doubling) example-allreduce'
expect 1 "on rank 1, GCOLL_TIMEOUT is 'x'" gcoll-run -n 2 sh -c \
    'GCOLL_TIMEOUT=$([ $GCOLL_RANK = 0 ] || echo x) example-allreduce'

expect 0 '^allreduce of 16384 bytes on 3 ranks takes two_shot,$' \
    env GCOLL_TUNE='allreduce:0-4k:@ring#cuda:@swing#@chain' GCOLL_REPRODUCIBLE=y \
    gcoll-info --explain allreduce --bytes 16k --ranks 3
has '^by the built-in rule allreduce:\[1-8\]:@two_shot.$'
has "^  GCOLL_TUNE's rule allreduce:0-4k:@ring: the call is larger$"
has ':@swing: the call is not declared cuda$'
has ':@chain: chain is not reproducible$'
expect 0 'takes two_shot, as a fused kernel' gcoll-info --explain allreduce --bytes 1M --memory cuda
expect 0 'takes node_knomial with radix 4' gcoll-info --explain bcast --ranks 64 --nodes 8
expect 0 'takes circulant_short' gcoll-info --explain allreduce --ranks 64 --datatype i32
expect 2 "takes one of .*, not 'send'" gcoll-info --explain send
expect 2 'need --explain' gcoll-info --ranks 4
expect 2 'more than --ranks' gcoll-info --explain bcast --nodes 3

# What real teams choose is what is explained.
agree() {
    GCOLL_LOG_LEVEL=debug gcoll-run -n "$1" gcoll-bench -n 1 -e 64k -f 2048 -c allreduce,bcast,alltoall,barrier 2>&1 |
        sed -En 's/^gcoll: ([a-z]+) of ([0-9]+) bytes on rank 0 .*, (by .*)/\1 \2 \3./p' | sort -u >chosen
    while read -r collective bytes rule; do
        gcoll-info --explain "$collective" --bytes "$bytes" --ranks "$1" | grep -Fx "$rule" || return
    done <chosen
    echo "$(wc -l <chosen) agree"
}
expect 0 '^[7-9] agree$' agree 3
if gcoll-info | grep -q 'ucp  *available'; then
    export GCOLL_TRANSPORTS=ucp UCX_TLS=tcp UCX_NET_DEVICES=lo
    expect 0 '^[7-9] agree$' agree 2
    has many_nodes
    expect 0 'rank 0 of 2 uses ucp between 2 nodes' env GCOLL_LOG_LEVEL=info gcoll-run -n 2 example-allreduce
else
    echo '[SKIP] explanations across nodes: there is no ucp'
fi

# A row whose field is narrower than its parser does not compile.
cp -r "$2/include/gcoll" .
echo '#include "gcoll/settings/rows.h"' >rows.c
expect 0 '' cc -fsyntax-only rows.c
sed -i 's/ROW(uint64_t, profile_mode/ROW(uint32_t, profile_mode/' gcoll/settings/table.h
expect 1 'the parser and the field of PROFILE_MODE differ in width' cc -fsyntax-only rows.c

[ "$failures" = 0 ]
