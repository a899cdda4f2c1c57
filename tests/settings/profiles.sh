#!/bin/sh
# profiles.sh BIN TOP: profiles of real jobs, and what gcoll-lab trace makes of them.
. "$2/tests/programs/expect.sh"
read="python3 $2/tests/settings/trace.py"
in_scratch
export GCOLL_PROFILE_MODE=log,accum GCOLL_PROFILE_BYTES=1M
right='^right; saving gives ok$'

# On a ring, only rank 3 waits for rank 2 itself.
expect 0 "$right" gcoll-run -n 4 test-late 2
expect 0 "^3 on rank 3 call 'allreduce'$" $read gcoll-profile-3.json
has "^3 on rank 3 call 'a \"b\"\\\\\\\\\\\\n\\\\t\\\\x01 caf\\\\xe9 (\\\\ufffd){4}'$"
has "^3 on rank 3 call '(0123456789){6}a'$"
has "^9 on rank 3 round 'round 5'$"
has "on rank 3 wait 'wait for rank 2'$"
has '"rank": 3, "ranks": 4, .*"dropped": 0, .*"complete": true'
has '"allreduce", "algorithm": "ring", .*"max_bytes": 4, "calls": 9, "failed": 0, "bytes": 36'
expect 0 '^The straggler is rank 2, ' gcoll-lab trace -o all.json gcoll-profile-*.json
has '^allreduce +ring +4 +36 '
expect 0 "^3 on rank 0 call 'allreduce'$" $read all.json
has "^3 on rank 3 call 'allreduce'$"
expect 0 'leaves out 1 of the 4 ranks, such as 0' gcoll-lab trace gcoll-profile-[123].json

# Two hosts whose clocks are 1,000 s apart; each rank waits for the other as long. Then bad input.
made_up() {
    cat <<END
{ "otherData": {"gcoll_profile": ${5-1}, "rank": $1, "ranks": 2, "host": "h$1", "epoch_us": $2,
                "complete": true},
  "traceEvents": [ {"ph": "X", "name": "w", "cat": "wait", "pid": $1, "tid": 2, "ts": $3,
                    "dur": $4, "args": {"peer": $((1 - $1))}} ] }
END
}
made_up 0 5000000000 1000000000 400 >a.json
made_up 1 6000000000 500 500 >b.json
expect 0 '^In the 1.000 ms' gcoll-lab trace -o ab.json a.json b.json
has '^ +0 h0 +0.000 +0.400 +0.500$'
has '^No rank stands out'
expect 0 '"ts": 1000000500.000' cat ab.json
made_up 1 9000000000 500 500 >b.json
expect 0 'one trace ends 3000.000 s before another begins' gcoll-lab trace a.json b.json
made_up 1 0 0 0 2 >later.json
head -c 300 gcoll-profile-0.json >cut.json
expect 1 'later.json is a profile of version 2' gcoll-lab trace later.json
expect 1 'cut.json is not whole JSON' gcoll-lab trace -o ab.json cut.json
expect 0 '1000000500' cat ab.json
expect 1 "all.json is not the profile of one of gcoll's ranks" gcoll-lab trace all.json
expect 1 'a.json and a.json are both rank 0' gcoll-lab trace a.json a.json
expect 1 'b.json is from a job of 2 ranks' gcoll-lab trace gcoll-profile-0.json b.json
expect 1 'could not read none.json' gcoll-lab trace none.json
expect 2 'a.json is an input' gcoll-lab trace -o a.json a.json

# Lanes and slices nest too. A full buffer keeps the latest events, and the totals lose nothing.
expect 0 'OK' env GCOLL_SLICE_BYTES=256 GCOLL_LANES=3 gcoll-run -n 3 gcoll-bench -c allreduce,alltoallv,send -n 1 -b 9k -e 9k
expect 0 "on rank 1 call 'recv'" $read gcoll-profile-1.json
expect 0 "$right" env GCOLL_PROFILE_BYTES=1k gcoll-run -n 2 test-late
expect 0 "^1 on rank 0 call 'allreduce'$" $read gcoll-profile-0.json
has '^[5-9] events'
has '"dropped": [1-9]'
has '"calls": 9'
expect 0 "$right" env GCOLL_PROFILE_MODE=accum gcoll-run -n 2 test-late
expect 0 'no traces to find a straggler in' gcoll-lab trace gcoll-profile-[01].json
has '^allreduce +ring +4 +18 '
expect 0 "$right" env GCOLL_PROFILE_MODE=log test-late
expect 0 '^9 events|^1[0-9] events' $read gcoll-profile-0.json
lacks '"calls"'

# A failure saves the profile, for a program that then just exits.
expect 0 '' gcoll-run -n 2 test-late 1 quit
expect 0 'errors: peer failed' $read gcoll-profile-0.json
expect 0 'gcoll-profile-1.json was written before its team' gcoll-lab trace gcoll-profile-[01].json
has '1 failed$'

# Names.
mkdir named
expect 0 "$right" env GCOLL_PROFILE_FILE=named/%h-%r-%p-%%r.json gcoll-run -n 2 test-late
expect 0 "$right" env GCOLL_PROFILE_FILE=named/one.json gcoll-run -n 2 test-late
expect 0 'new rule' env GCOLL_PROFILE_FILE=named/two-%r.json gcoll-run -n 2 gcoll-bench --tune -c barrier -n 1
expect 0 "^$(uname -n)-1-[0-9]+-%r.json$" ls named
has '^one-0.json$'
has '^one-1.json$'
has '^two-1.2.json$'

# A file that cannot be written costs no result.
mkfifo pipe-0
for case in 'no/such/%r:No such file' '/dev/full:No space' 'pipe-%r:it is a pipe' 'named:Is a directory'; do
    expect 0 "cannot write rank 0's profile to .*: ${case#*:}" env GCOLL_PROFILE_FILE="${case%:*}" test-late
    has '^right; saving gives system error$'
done
expect 0 "it is a pipe, or the program's own output" sh -c 'echo kept >out; GCOLL_PROFILE_FILE=out gcoll-run -n 2 test-late >>out'
expect 0 '^kept$' cat out
expect 0 'File too large' sh -c 'ulimit -f 12000; GCOLL_PROFILE_BYTES=16M gcoll-bench -n 4000 -e 8'
has '^# Wrong elements: 0 OK$'
expect 0 'keeping no profile, for want of memory' env GCOLL_PROFILE_BYTES=9000000T \
    ASAN_OPTIONS=allocator_may_return_null=1 test-late
has "$right"
rm -f ./*.json
expect 0 "$right" env GCOLL_PROFILE_MODE=none test-late
expect 2 'No such file' ls gcoll-profile-0.json

[ "$failures" = 0 ]
