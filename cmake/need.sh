#!/bin/sh
# need.sh PACKAGE...: installs those of these Debian or Ubuntu packages that are missing, and says so.
set -eu
if ! command -v apt-get >/dev/null; then
    echo "gcoll: there is no apt-get, so make sure that you have the likes of: $*"
    exit 0
fi
missing=
for package in "$@"; do
    case $(dpkg-query -W -f '${Status}\n' "$package" 2>/dev/null) in
    *"ok installed"*) ;;
    *) missing="$missing $package" ;;
    esac
done
[ -n "$missing" ] || exit 0
echo "gcoll: installing with apt-get:$missing"
sudo=
[ "$(id -u)" = 0 ] || sudo=sudo
# shellcheck disable=SC2086
$sudo apt-get update -qq && $sudo env DEBIAN_FRONTEND=noninteractive \
    apt-get install -qq -y --no-install-recommends $missing >/dev/null || {
    echo "gcoll: that failed; have these installed, then try again:$missing" >&2
    exit 1
}
