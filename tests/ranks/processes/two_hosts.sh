#!/bin/sh
# Usage: two_hosts.sh ONEFLOW RANK_TESTS RANK_PROBE IMAGE
# Runs jobs across two network namespaces, which no one else can see. Exits 77 where they cannot be made.
set -eu
PATH=$PATH:/usr/sbin:/sbin
if [ "$1" != --inside ]; then
  unshare --map-root-user --net --mount sh -c 'mount -t tmpfs none /run && ip netns add a && ip link add type veth' || exit 77
  exec unshare --map-root-user --net --mount sh "$0" --inside "$@"
fi
oneflow=$2 tests=$3 probe=$4 image=$5
export ONEFLOW_COMM_TIMEOUT=60

# Two cables join the hosts. As on Debian, the master's own name is a loopback address to itself.
mount -t tmpfs none /run
echo '127.0.1.1 node01' >/run/hosts.1
echo '10.1.0.1 node01' >/run/hosts.2
ip netns add host1
ip netns add host2
for cable in 1 2; do
  ip link add "eth$cable" netns host1 type veth peer name "eth$cable" netns host2
  for host in 1 2; do
    ip -n "host$host" address add "10.$cable.0.$host/24" dev "eth$cable"
    ip -n "host$host" link set "eth$cable" up
    ip -n "host$host" link set lo up
  done
done

on() {
  # shellcheck disable=SC2016 # The inner shell expands it.
  ip netns exec "host$1" sh -c 'mount --bind "/run/hosts.$1" /etc/hosts && shift && exec "$@"' sh "$@"
}

launch_on_both() {
  on 2 "$oneflow" launch --nnodes 2 --node-rank 1 --nproc-per-node 2 --master-addr node01 "$@" &
  on 1 "$oneflow" launch --nnodes 2 --node-rank 0 --nproc-per-node 2 --master-addr node01 "$@"
  wait $!
}

bytes_on_cable_2() { ip netns exec host1 cat /proc/net/dev | awk '/eth2:/ { print $2 }'; }

launch_on_both "$tests" --gtest_brief=1 --gtest_filter='Boxing.*/cpu'
test "$(bytes_on_cable_2)" -lt 100000

export ONEFLOW_SOCKET_IFNAME=eth2
launch_on_both "$tests" --gtest_brief=1 --gtest_filter='Collectives.ALargeSum*/cpu'
test "$(bytes_on_cable_2)" -gt 4000000
unset ONEFLOW_SOCKET_IFNAME

# Takes the variable that holds the rank, then the job's others.
start_on_both() {
  rank=$1
  shift
  on 1 env "$rank=0" "$@" "$probe" &
  test "$(on 2 env "$rank=1" "$@" "$probe")" = 'rank 1 of 2, local 0: 3'
  wait $!
}

start_on_both SLURM_PROCID SLURM_STEP_NUM_TASKS=2 SLURM_LOCALID=0 SLURM_JOB_ID=12 SLURM_STEP_NODELIST='node[01-02]'
start_on_both RANK WORLD_SIZE=2 LOCAL_WORLD_SIZE=1 LOCAL_RANK=0 MASTER_ADDR=node01 MASTER_PORT=29500 TORCHELASTIC_RUN_ID=none

# Each host has its own data and output folders.
for host in 1 2; do
  mkdir -p "/run/data$host/a" "/run/data$host/b"
  for name in a/1 a/2 a/3 b/1 b/2 b/3; do cp "$image" "/run/data$host/$name.png"; done
done
train_on() {
  host=$1
  shift
  on "$host" "$oneflow" launch --nnodes 2 --node-rank $((host - 1)) --nproc-per-node 1 --master-addr node01 \
    "$oneflow" train "/run/data$host" --out "/run/out$host" --size 32 --threads 1 --resume "$@" 2>&1
}
for epochs in 1 2; do
  train_on 2 --epochs "$epochs" &
  train_on 1 --epochs "$epochs" | grep "epoch $epochs/$epochs: loss"
  wait $!
done
test "$(wc -l </run/out1/metrics.csv)" = 3
test ! -e /run/out2

mv /run/data2/a/1.png /run/data2/a/4.png
train_on 2 | grep 'file lists differ' &
train_on 1 | grep 'file lists differ'
wait $!
