#!/bin/bash
# run.sh FOLDER [STACK...]: builds the examples against each stack, from a copy of include/gcoll,
# and runs those that can run. It installs what it lacks; what is not Debian's goes into FOLDER.
stacks=(old new nvcc-12 nvcc-13 musl aarch64 bare-metal)
top=$(realpath "$(dirname "$0")/../..")
folder=$(realpath -m "${1:?name a folder to work in}")
shift
(($#)) || set -- "${stacks[@]}"
for stack; do
    [[ " ${stacks[*]} " == *" $stack "* ]] && continue
    echo "There is no stack '$stack'. There are: ${stacks[*]}" >&2
    exit 2
done
. "$top/tests/programs/expect.sh" "$folder/bin"
export UCX_TLS=tcp,self UCX_NET_DEVICES=lo

flags=(-O0 -I"$folder/copy" -Wall -Wextra -Wpedantic -Wshadow -Wconversion -Wcast-qual -Wundef -Wvla
    -Wformat=2 -Werror)
plain=(allreduce control_plane device_buffers own_transport tcp training)
current=$folder/current cuda12=$folder/cuda12 cuda=targets/x86_64-linux
emulator=()

need() {
    "$top/cmake/need.sh" "$@" || exit
}

# conda PREFIX PACKAGE...
conda() {
    [ -e "$1/complete" ] && return
    command -v micromamba >/dev/null || { echo "The stack $stack needs micromamba." >&2 && exit 1; }
    echo "gcoll: installing with micromamba into $1: ${*:2}"
    micromamba create -qy -p "$1" -c conda-forge "${@:2}" >/dev/null && touch "$1/complete" || exit
}

# version COMPILER
version() {
    echo "  $("$1" --version | grep -m 1 '[0-9]\.[0-9]')"
}

take_old() {
    need libucx-dev libibverbs-dev librdmacm-dev
    conda "$cuda12" cuda-version=12.0 cuda-nvcc-impl cuda-cudart-static
    dpkg-query -W -f '  ${Package} ${Version}\n' libucx-dev libibverbs-dev
    micromamba list -p "$cuda12" | awk '$1 == "cuda-version" { print " ", $1, $2 }'
}

take_new() {
    conda "$current" ucx rdma-core cuda-version=13 cuda-nvcc-impl cuda-cudart-static
    micromamba list -p "$current" | awk '$1 ~ /^(ucx|rdma-core|cuda-version)$/ { print " ", $1, $2 }'
}

# compile SOURCE [FLAG...]: with $cc, into a file named as SOURCE less its ending.
compile() {
    local name=${1##*/}
    if "${cc[@]}" "$top/$1" -o "${name%.*}" "${@:2}"; then
        echo "  compiled $1"
    else
        echo "FAILED to compile $1"
        failures=$((failures + 1))
    fi
}

# ran WHAT STATUS PATTERN COMMAND...: as expect, and tells of it.
ran() {
    local before=$failures
    expect "$2" "$3" timeout 300 "${@:4}"
    quiet
    ((failures > before)) || echo "  ran $1"
}

compile_plain() {
    for name in "${plain[@]}"; do compile "examples/$name.c" "$@"; done
    compile examples/libgcoll/libgcoll.c -c # It holds every public function.
}

run_plain() {
    local job=(gcoll-run -n 4 "${emulator[@]}")
    ran 'allreduce over shm' 0 '^4 ranks, whose numbers add up to 6$' "${job[@]}" ./allreduce
    ran "control_plane over $1" 0 "^Over $1, .* quiet after" "${job[@]}" ./control_plane
    ran own_transport 0 '^4 of 4 ranks' "${emulator[@]}" ./own_transport
    ran tcp 0 '^4 of 4 ranks' "${emulator[@]}" ./tcp
    ran training 0 '^3 ranks found y = 3.000000x -2.000000$' \
        gcoll-run -n 4 --survive "${emulator[@]}" ./training
}

# with_vendors CUDA_HOME: all the examples in C. The library includes no header of CUDA's, so it is
# its own prototypes that are compiled against them.
with_vendors() {
    local driver=(-D_GNU_SOURCE -isystem "$1/$cuda/include")
    compile_plain
    compile examples/task_runtime.c -lucp -lucs
    compile examples/verbs_allreduce.c -libverbs
    compile examples/verbs_multicast.c
    compile tests/gpu/prototypes.c "${driver[@]}"
    run_plain ucp
    ran 'task_runtime over ucp' 0 '^100 right sums' gcoll-run -n 4 ./task_runtime
    ran "prototypes, against cuda.h" 0 '^alike$' sh -c './prototypes && echo alike'

    "${cc[@]}" "${driver[@]}" -shared -fPIC -fvisibility=hidden "$top"/tests/gpu/standin/*.c -lm \
        -o libcuda.so.1
    ran 'device_buffers on the stand-in driver' 0 '^3 ranks.*: 9 and 9$' \
        env LD_LIBRARY_PATH="$PWD" gcoll-run -n 3 ./device_buffers

    need qemu-system-x86 busybox-static cpio kmod iproute2 ibverbs-providers xz-utils
    ran 'verbs_allreduce and verbs_multicast on Soft-RoCE' 0 '^Rank 1 has 100000 of 100000' \
        "$top/tests/rdma/rdma-vm" --devices 2 --env LD_LIBRARY_PATH="${LD_LIBRARY_PATH-}" -- \
        gcoll-run -n 2 sh -c './verbs_allreduce rxe$GCOLL_RANK && ./verbs_multicast rxe$GCOLL_RANK'
}

# with_nvcc CUDA_HOME [FLAG...]
with_nvcc() {
    need g++
    version "$1/bin/nvcc"
    cc=("$1/bin/nvcc" -std=c++17 -I"$folder/copy" -Werror=all-warnings
        -Xcompiler=-Wall,-Wextra,-Wshadow,-Werror "${@:2}")
    compile examples/allreduce.c -x cu
    compile examples/cuda_stream.cu
    compile examples/cuda_graph.cu
    ran 'allreduce over ucp' 0 '^3 ranks, whose numbers add up to 3$' \
        env GCOLL_TRANSPORTS=ucp gcoll-run -n 3 ./allreduce
    for name in cuda_stream cuda_graph; do
        if nvidia-smi -L >/dev/null 2>&1; then
            ran "$name on a GPU" 0 '^rank 1 of 2: 0 ' gcoll-run -n 2 ./$name
        else
            echo "  [SKIP] $name: its kernels need a GPU"
        fi
    done
}

stack_old() {
    take_old
    version gcc
    cc=(gcc -std=c11 "${flags[@]}")
    with_vendors "$cuda12"
}

stack_new() {
    need clang libucx-dev
    take_new
    version clang
    cc=(clang -std=c11 "${flags[@]}" -isystem "$current/include" -L"$current/lib")
    LD_LIBRARY_PATH=$current/lib with_vendors "$current"
    ran "control_plane over the distribution's UCX" 0 '^Over ucp' gcoll-run -n 4 ./control_plane
}

stack_nvcc-12() {
    take_old
    with_nvcc "$cuda12"
}

stack_nvcc-13() {
    take_new
    LD_LIBRARY_PATH=$current/lib with_nvcc "$current" -isystem "$current/include"
}

# musl-gcc sees no vendor's headers.
stack_musl() {
    need musl-tools
    version musl-gcc
    dpkg-query -W -f '  ${Package} ${Version}\n' musl
    cc=(musl-gcc -std=c11 "${flags[@]}")
    compile_plain -static
    run_plain shm
    for name in ucp verbs; do
        ran "allreduce, which says that it lacks $name" 1 'compiled without' \
            env GCOLL_TRANSPORTS=$name ./allreduce
    done
}

# The vendors' headers serve any processor, but their libraries are x86's.
stack_aarch64() {
    need gcc-aarch64-linux-gnu libc6-dev-arm64-cross qemu-user
    take_new
    version aarch64-linux-gnu-gcc
    cc=(aarch64-linux-gnu-gcc -std=c11 "${flags[@]}" -isystem "$current/include")
    emulator=(qemu-aarch64 -L /usr/aarch64-linux-gnu)
    compile_plain
    for name in task_runtime verbs_allreduce verbs_multicast; do compile examples/$name.c -c; done
    run_plain shm
}

stack_bare-metal() {
    need clang
    version clang
    for target in aarch64-none-elf riscv64-unknown-elf; do
        echo "  for $target, freestanding:"
        cc=(clang --target=$target -std=c11 "${flags[@]}" -ffreestanding -nostdlibinc)
        compile tests/package/freestanding/ranks.c -c
    done
}

need gcc libc6-dev
rm -rf "${folder:?}"/{bin,copy}
mkdir -p "$folder"/{bin,copy} && cp -R "$top/include/gcoll" "$folder/copy" &&
    gcc -D_GNU_SOURCE -I"$folder/copy" "$top/bench/run.c" -o "$folder/bin/gcoll-run" || exit
for stack; do
    echo "== $stack"
    emulator=()
    rm -rf "$folder/built/$stack"
    mkdir -p "$folder/built/$stack" && cd "$folder/built/$stack" || exit
    "stack_$stack"
done
echo "== $failures failed"
[ "$failures" = 0 ]
