#!/bin/sh
# check.sh SOURCE BUILD: installs gcoll, moves it, and builds and runs a user's program in each way.
set -eux
user=$1/tests/package/user
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"
cmake --install "$2" --prefix first
mv first prefix

cmake -S "$user" -B found -DCMAKE_PREFIX_PATH="$work/prefix"
cmake -S "$user" -B fetched -DGCOLL_SOURCE="$1"
cmake --build found
cmake --build fetched
mkdir plain
# shellcheck disable=SC2046
cc -std=c11 "$user"/*.c -o plain/user \
    $(PKG_CONFIG_PATH=prefix/share/pkgconfig pkg-config --cflags --libs gcoll)

for way in found fetched plain; do
    prefix/bin/gcoll-run -n 3 $way/user
done
for program in bench info lab; do
    prefix/bin/gcoll-$program --help
done
