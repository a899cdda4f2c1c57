#!/bin/sh
# check.sh BIN: runs the programs and the examples as a user would.
. "$(dirname "$0")/expect.sh"

for program in gcoll-run gcoll-bench gcoll-info 'gcoll-lab check' 'gcoll-lab try' footprint \
    'gcoll-lab trace' host-reduce profile-cost gpu-fused gpu-reduce gpu-staged; do
    expect 0 "^Usage:.* $program" $program --help
    expect 2 'unknown flag --bogus' $program --bogus
    expect 2 'unknown flag -Z' $program -Z
done
expect 0 '^Usage: gcoll-lab COMMAND' gcoll-lab --help
expect 2 "the command takes one of check.*, not '--bogus'" gcoll-lab --bogus

expect 0 '^1 ranks, whose numbers add up to 0$' example-allreduce
expect 0 '^7 ranks, whose numbers add up to 21$' gcoll-run -n 7 example-allreduce
if [ "$(df -Pk /dev/shm | awk 'END { print $4 }')" -gt 1000000 ]; then
    expect 0 '^256 ranks: ' gcoll-run -n 256 footprint
else
    echo '[SKIP] 256 ranks: /dev/shm has under 1 GB free'
fi
expect 0 '^3 ranks found y = 3.000000x -2.000000$' gcoll-run -n 4 --survive example-training
has '^rank 3: .*rank 1 has died'
expect 0 '^4 of 4 ranks' example-own-transport
expect 77 'no CUDA driver|CUDA could not start|gcoll needs' \
    env CUDA_VISIBLE_DEVICES=-1 example-device-buffers

expect 0 '^2/3 -n$' gcoll-run -n 3 sh -c 'echo "$GCOLL_RANK/$GCOLL_SIZE $0"' -n
expect 0 '^1$' gcoll-run -n 2 --bind nproc
expect 3 'rank 1 exited with 3' gcoll-run -n 3 sh -c '[ "$GCOLL_RANK" = 1 ] && exit 3; exec sleep 500'
expect 137 'rank 0 died' gcoll-run -n 1 sh -c 'kill -KILL $$'
expect 137 'rank 1 died' gcoll-run -n 2 --survive sh -c 'kill -KILL $$'
expect 0 '^lived$' nohup gcoll-run -n 1 sh -c 'kill -HUP $PPID; sleep 0.3; echo lived'
expect 127 'cannot run no-such-program' gcoll-run -n 2 no-such-program
expect 2 'from 1 to 256' gcoll-run -n 0 true
expect 2 '-n needs a value' gcoll-run -n
expect 2 'name a program' gcoll-run -n 2

expect 0 'shm +available' gcoll-info
expect 0 'alltoall +bruck' gcoll-info
expect 0 'gather +direct .* direct' gcoll-info
expect 0 'cuda_ipc +as shm' env CUDA_VISIBLE_DEVICES=-1 gcoll-info

quick='-n 1 -e 40K -f 9'
for flags in '-c all' '-c all -d bf16 -o avg -r 2 --memory shared' '-d i8 -o lxor -b 0' \
    '-c all --reproducible -d f16' '-c alltoall,allgather -a bruck --radix 3 -d f8e5m2'; do
    expect 0 '^# Wrong elements: 0 OK$' gcoll-run -n 3 gcoll-bench $quick $flags
done
expect 0 '^# Wrong elements: 0 OK$' gcoll-run -n 5 gcoll-bench -c all -a all -n 1 -b 9K -e 9K -r 3
expect 0 '^gcoll-bench: skipping alltoallv: bruck needs blocks of equal lengths$' \
    gcoll-run -n 2 gcoll-bench -c alltoallv -a bruck,direct -n 1 -e 8
lacks ' (bruck|pairwise)$'
expect 1 'ring is not reproducible' gcoll-bench -a ring --reproducible
expect 0 '^gatherv,direct,5,140,7,' gcoll-run -n 5 gcoll-bench -c gatherv -n 1 -b 140 -e 140 --format csv
expect 2 '-o avg has no exscan' gcoll-bench -c exscan -o avg
expect 0 '^allreduce,ring,2,65536,16384,f32,sum,-1,0,([0-9.e+-]+,){3}0,([0-9.e+-]+,){3}0$' \
    gcoll-run -n 2 gcoll-bench -n 1 -a ring -b 64KiB -e 64k --format csv
expect 0 '^bcast,chain,2,64,16,f32,none,0,16,' gcoll-run -n 2 gcoll-bench -c bcast -a chain -n 1 -b 64 -e 64 --format csv
expect 0 '"size": 52488' sh -c 'gcoll-bench -n 1 -e 64K -f 9 --format json | python3 -m json.tool'
expect 2 "-b takes a whole number .* not '8x'" gcoll-bench -b 8x
expect 2 'more than -e' gcoll-bench -b 2M -e 1M
expect 2 "takes one of .*knomial.*, not 'ring'" gcoll-bench -c bcast -a ring
expect 2 'bcast has none of the chosen algorithms' gcoll-bench -c allreduce,bcast -a ring
expect 2 'band is not defined on -d f32' gcoll-bench -o band
expect 1 'root 5 is not a rank' gcoll-bench -c bcast -r 5
for flag in '--launch graph' '--fused always' '--versus nccl'; do
    expect 2 "${flag% *} needs --memory device" gcoll-bench $flag --memory shared
done
device='gcoll-bench --memory device'
expect 2 'enqueue needs fused kernels' $device --launch enqueue --fused never
expect 2 'launch graph has no reduce' $device -c bcast,reduce --launch graph
for collective in barrier scan alltoallv; do
    expect 2 "nccl has no $collective" $device -c $collective --versus nccl
done
expect 2 'nccl has no -d i16' $device --versus nccl -d i16
expect 2 'nccl has no -o band' $device --versus nccl -d i32 -o band
expect 2 'cannot check -o min on floats' $device --versus nccl -o min
expect 2 "takes one of nccl, best, not 'mpi'" $device --versus mpi
for program in "$device" gpu-fused gpu-reduce gpu-staged; do
    expect 77 'no GPU: ' env CUDA_VISIBLE_DEVICES=-1 $program
done
# Ranks that disagree on the operator get wrong results, which the check must see.
expect 1 'FAILED' gcoll-run -n 2 sh -c "gcoll-bench $quick -a ring -d i32 -o \$([ \$GCOLL_RANK = 0 ] && echo min || echo max)"
# Ranks that disagree on the type hold different data, which the check of each collective must see.
for collective in gather scatter scan exscan reduce_scatterv allgatherv alltoallv gatherv scatterv \
    send permute; do
    expect 1 'FAILED' gcoll-run -n 2 sh -c \
        "gcoll-bench -c $collective -n 1 -b 1K -e 1K -d \$([ \$GCOLL_RANK = 0 ] && echo i32 || echo f32)"
done
expect 0 '^ +bf16( +[0-9.]+){4}$' host-reduce -b 64K

[ "$failures" = 0 ]
