#!/bin/sh
# The bundle's run.sh: all the GPU tests, and then the benchmark.
usage="Usage: run.sh [--standin]
Runs gcoll's GPU tests and benchmark on this machine's GPU.
  --standin  use the stand-in driver, which checks the bundle and measures nothing"

GCOLL_TEST_DRIVER=real size=
case $* in
"") ;;
--standin) GCOLL_TEST_DRIVER=standin size="--bytes 20K --batches 1" ;;
-h | --help) echo "$usage" && exit 0 ;;
*) echo "run.sh: unknown argument '$*' (see --help)" >&2 && exit 2 ;;
esac

cd "$(dirname "$0")" || exit 1
export GCOLL_TEST_DRIVER LD_LIBRARY_PATH="$PWD/lib${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}"
driver=$(sh with-driver.sh bin/gpu-probe "$PWD/standin" true) || exit 1

failed=
run() {
    printf '\n== %s\n' "$*"
    sh with-driver.sh bin/gpu-probe "$PWD/standin" "$@" || failed="$failed
  $*"
}

# One test at a time, since each has a context of its own on the GPU.
for suite in device kernels collectives; do
    run "bin/test-gpu-$suite" --jobs 1 --verbose
done
run bin/gcoll-run -n 3 bin/test-gpu-processes
run bin/gcoll-run -n 2 bin/example-device-buffers
# shellcheck disable=SC2086 # $size is several words, or none.
run bin/gpu-reduce $size

printf '\n%s\n' "$driver"
[ -z "$failed" ] || { echo "FAILED:$failed" && exit 1; }
echo "All passed."
