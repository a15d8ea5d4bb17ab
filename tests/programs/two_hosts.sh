#!/usr/bin/env bash
# Runs one rank of Open MPI on each of two hosts, which are namespaces joined by a veth pair.
# The second's clock is an hour ahead, and the preload makes it drift.
#
#   two_hosts.sh SKEWED_CLOCK.so COMMAND...
set -euo pipefail

case $1 in
second) # In place of ssh.
    shift
    # Before Linux 6.2 only the children of a process get its new clocks.
    exec nsenter --target "$SECOND_HOST" --net --uts "--time=/proc/$SECOND_HOST/ns/time_for_children" \
        sh -c "export SKEW_SINCE=\$(cut -d. -f1 /proc/uptime); $*"
    ;;
rank)
    shift
    [[ $(hostname) == second ]] && export LD_PRELOAD=$SKEWED_CLOCK
    exec "$@"
    ;;
inside) shift ;;
*) exec unshare --map-root-user --net --uts "$0" inside "$@" ;;
esac

export SKEWED_CLOCK=$1
shift
unshare --net --uts --time --monotonic 3600 --boottime 3600 sleep 600 &
export SECOND_HOST=$!
trap 'kill $SECOND_HOST' EXIT
until [[ $(cat /proc/$SECOND_HOST/comm) == sleep ]]; do sleep 0.01; done

hostname first
ip link add name near type veth peer name far netns $SECOND_HOST
ip address add 192.0.2.1/24 dev near
ip link set near up
ip link set lo up
nsenter --target $SECOND_HOST --net --uts sh -ec \
    'hostname second; ip address add 192.0.2.2/24 dev far; ip link set far up; ip link set lo up'

mpirun.openmpi --allow-run-as-root --bind-to none --mca plm_rsh_agent "$0" --mca btl tcp,self --mca pml ob1 \
    --host first,second -n 2 "$0" rank "$@"
