#!/bin/sh
# on-nodes.sh 'RANK,RANK... RANK...' COMMAND...
# Runs a job on nodes that it makes: network and mount namespaces on a bridge, each with a /dev/shm of
# its own. They all have one host name. NODE_SHM is the size of the last one's /dev/shm.
# It exits with 77 where it may not make namespaces.
set -eu
PATH=$PATH:/usr/sbin:/sbin

if [ -z "${INSIDE:-}" ]; then
    [ "$(id -u)" = 0 ] && as_root= || as_root=--map-root-user
    unshare $as_root --net --mount sh -c 'mount -t tmpfs tmpfs /run && ip netns add trial &&
        ip link add type bridge && ip link add type veth && ip netns exec trial true' || exit 77
    INSIDE=job exec unshare $as_root --net --mount "$0" "$@"
fi

# Waits for the processes given, and exits with the status of one that failed.
finish() {
    status=0
    for pid in "$@"; do wait "$pid" || status=$?; done
    exit $status
}

layout=$1 pids=
shift
if [ "$INSIDE" = node ]; then
    mount -t tmpfs -o "size=$SIZE" tmpfs /dev/shm
    for rank in $(echo "$layout" | tr , ' '); do
        GCOLL_RANK=$rank timeout 200 "$@" &
        pids="$pids $!"
    done
    finish $pids
fi

mount -t tmpfs tmpfs /run
ip link add hub up type bridge
count=0
for ranks in $layout; do
    count=$((count + 1))
    ip netns add node$count
    ip link add port$count up master hub type veth peer name eth0 netns node$count
    ip -n node$count address add 10.0.0.$count/24 dev eth0
    ip -n node$count link set eth0 up
    ip -n node$count link set lo up
    case ,$ranks, in *,0,*) export GCOLL_ROOT=10.0.0.$count:7000 ;; esac
done
GCOLL_SIZE=$(echo "$layout" | tr , ' ' | wc -w)
export GCOLL_SIZE GCOLL_JOB=nodes INSIDE=node UCX_TLS=tcp UCX_NET_DEVICES=eth0
node=0
for ranks in $layout; do
    node=$((node + 1))
    [ $node = $count ] && size=${NODE_SHM:-64m} || size=64m
    SIZE=$size ip netns exec node$node "$0" "$ranks" "$@" &
    pids="$pids $!"
done
finish $pids
