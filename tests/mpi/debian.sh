#!/bin/sh
# debian.sh openmpi LAYER hpcc|mpi4py: Debian's programs pass their own checks, with calls served.
here=$(cd "$(dirname "$0")" && pwd)
. "$here/mpi.sh"
export OPENBLAS_NUM_THREADS=1 PYTHONDONTWRITEBYTECODE=1
served='^gcoll-mpi: served [1-9][0-9]+, passed on'

if [ "$3" = mpi4py ]; then
    python=/usr/bin/python3 # Debian's modules are for this one.
    need 'python3-mpi4py and python3-numpy' $python -c 'import mpi4py, numpy'
    expect 0 "$served 1$" layered 3 $python -m mpi4py "$here/arrays.py"
    echo "$output"
    expect 0 'gcoll-mpi: served [1-9]' layered 2 $python -m mpi4py.bench ringtest -n 1024 -l 10
    exit $failures
fi

need hpcc command -v hpcc
# HPL's input: a matrix of 200 rows in blocks of 40, on 2 by 2 ranks. The rest scales with it.
printf '%s\n' '' '' HPL.out 8 1 200 1 40 0 1 2 2 16.0 1 2 1 4 1 2 1 1 1 1 1 1 2 64 0 0 1 8 \
    '' 0 0 0 0 >hpccinf.txt
expect 0 "$served" layered 4 hpcc
echo "$output"
expect 0 '^Success=1$' cat hpccoutf.txt
has '1 tests completed and passed residual checks'
has '^MPIRandomAccess_Errors=0$'
has '^MPIFFT_maxErr=.*e-1[5-9]$'
lacks 'FAILED|\(failed\)|[1-9][0-9]* tests completed and failed|with error [1-9]'
exit $failures
