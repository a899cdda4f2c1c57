#!/bin/sh
# python.sh BIN SOURCE PYTHON: runs the ctypes example, arrays.py, and the code of docs/languages.md.
here=$(cd "$(dirname "$0")" && pwd)
. "$here/../programs/expect.sh"
source=$2 python=$3
if ! "$python" -c 'import numpy'; then
    echo "[SKIP] the Python example: $python has no NumPy; install python3-numpy"
    exit 77
fi
export PYTHONPATH="$source/examples/python" PYTHONDONTWRITEBYTECODE=1 GCOLL_TIMEOUT=60s
export OPENBLAS_NUM_THREADS=1
unset PYTHONUNBUFFERED # Under it, one rank's line may end inside another's.
in_scratch

example=$source/examples/python/allreduce.py
expect 0 'over 3 ranks is \[ 0\.  6\. 12\. 18\.\]' gcoll-run -n 3 "$python" "$example"
expect 1 'gcoll made no team' env GCOLL_RANK=2 GCOLL_SIZE=1 "$python" "$example"
has GCOLL_RANK
expect 0 '^OK' gcoll-run -n 3 "$python" "$here/arrays.py"

# code LANGUAGE: the page's block in that language.
code() {
    sed -n "/^\`\`\`$1\$/,/^\`\`\`\$/{/^\`/!p}" "$source/docs/languages.md"
}
code c >layout.c
code python >page.py
cc -I"$source/include" layout.c -o layout || exit
offset=$(./layout | grep 'out is at') || exit
expect 0 "status 0: rank 2 has \[7 7 7\], and $offset\$" gcoll-run -n 3 "$python" page.py
exit $failures
