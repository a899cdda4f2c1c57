#!/bin/sh
# check.sh SOURCE BUILD: unpacks cpack's archive far from both, and builds and runs a user's program
# in each way.
set -eux
user=$1/tests/package/user
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"
# For Makefiles cpack would first go over every target, the tests too. For Ninja it does not.
cpack --config "$2/CPackConfig.cmake" -B packed -D CPACK_CMAKE_GENERATOR=Ninja
mkdir prefix
tar -xf packed/gcoll-*.tar.gz -C prefix --strip-components 1

cmake -S "$user" -B found -DCMAKE_PREFIX_PATH="$work/prefix"
cmake -S "$user" -B fetched -DGCOLL_SOURCE="$1"
cmake --build found
cmake --build fetched
mkdir plain copied
# shellcheck disable=SC2046
cc -std=c11 "$user"/*.c -o plain/user \
    $(PKG_CONFIG_PATH=prefix/share/pkgconfig pkg-config --cflags --libs gcoll)
cp -R "$1/include/gcoll" copied
cc -Icopied "$user"/*.c -o copied/user -ldl -lrt

for way in found fetched plain copied; do
    prefix/bin/gcoll-run -n 3 $way/user
done
for program in bench info lab; do
    prefix/bin/gcoll-$program --help
done
python3 -c 'import ctypes, sys; assert ctypes.CDLL(sys.argv[1]).gcoll_version() > 0' \
    "$(find prefix -name libgcoll.so)"
