#!/bin/sh
# libgcoll.sh SOURCE BUILD CC...: installs libgcoll.so from its folder of the build, and checks that
# it exports the public functions and no more.
set -eu
export LC_ALL=C
include=$1/include build=$2
shift 2
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"
cmake --install "$build" --prefix prefix >/dev/null
library=$(find prefix -name libgcoll.so)

# A header that does not compile here lacks a vendor's, and so has no part in the library.
grep -rl '^GCOLL_API' "$include" | grep -v launch/mpi.h | while read -r header; do
    case $header in
    */transport/*) "$@" -fsyntax-only -w -xc "$header" 2>/dev/null || continue ;;
    esac
    sed -n 's/^GCOLL_API[^(]*[ *]\([a-z0-9_]*\)(.*/T \1/p' "$header"
done | sort >public
nm -D --defined-only "$library" | cut -d ' ' -f 2- | sort >exported
grep -x 'T gcoll_allreduce' public
diff public exported
echo "$(wc -l <exported) functions"

readelf -d "$library" >dynamic
grep 'SONAME.*\[libgcoll\.so\.0\]' dynamic
cmp "$library" "$library.0"
# It needs only the C library, which has all that it calls.
if grep NEEDED dynamic | grep -Ev '\[(lib(c|m|dl|rt)\.|ld-)'; then exit 1; fi
if ldd -r "$library" | grep undefined; then exit 1; fi
