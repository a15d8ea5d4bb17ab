#!/usr/bin/env bash
# Runs a command beside a Slurm cluster of one node, in a network of its own.
#
#   small_slurm.sh COMMAND...
set -euo pipefail

if [[ $1 != inside ]]; then
    as_self=()
    ((EUID == 0)) || as_self=(--map-current-user --keep-caps)
    exec unshare "${as_self[@]}" --net "$0" inside "$@"
fi
shift

# Slurm resolves names only on a host that has an address besides loopback.
ip link set lo up
ip address add 192.0.2.1/32 dev lo
state=$(mktemp -d)
export SLURM_CONF=$state/slurm.conf
cat >"$SLURM_CONF" <<END
ClusterName=test
SlurmctldHost=$(hostname -s)(127.0.0.1)
SlurmUser=$(id -un)
SlurmdUser=$(id -un)
AuthType=auth/none
CredType=cred/none
ProctrackType=proctrack/pgid
StateSaveLocation=$state
SlurmdSpoolDir=$state
SlurmctldPidFile=$state/controller.pid
SlurmdPidFile=$state/node.pid
SlurmdParameters=config_overrides
MailProg=/bin/true
NodeName=node NodeAddr=127.0.0.1 CPUs=4
PartitionName=all Nodes=node Default=YES
END
# It uses no cgroups, but its plugin for version 2 would ask systemd for one.
echo CgroupPlugin=cgroup/v1 >"$state/cgroup.conf"

/usr/sbin/slurmctld -D >"$state/controller.log" 2>&1 &
controller=$!
/usr/sbin/slurmd -D -N node >"$state/node.log" 2>&1 &
trap 'kill $controller $!; wait; rm -rf "$state"' EXIT
for _ in $(seq 100); do
    if [[ $(sinfo --noheader --format %t 2>/dev/null) == idle ]]; then
        "$@"
        exit
    fi
    sleep 0.1
done
echo "Slurm's node did not come up:" >&2
tail "$state"/*.log >&2
exit 1
