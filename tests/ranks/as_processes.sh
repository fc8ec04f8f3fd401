#!/bin/sh
# Usage: as_processes.sh ONEFLOW RANK_TESTS RANKS DEVICE
# Runs rank_tests with a process for each rank. DEVICE is cpu, cuda, or nccl-on-one-gpu.
set -eu
oneflow=$1 tests=$2 ranks=$3 device=$4
export ONEFLOW_COMM_TIMEOUT=120
each_rank='exec "$@"'

if [ "$device" = nccl-on-one-gpu ]; then
  # NCCL refuses two ranks on one GPU, unless it takes them for two machines.
  export NCCL_NET=Socket NCCL_IB_DISABLE=1 NCCL_P2P_DISABLE=1 NCCL_SHM_DISABLE=1 NCCL_RAS_ENABLE=0
  # shellcheck disable=SC2016 # Each rank's shell expands it.
  each_rank='NCCL_HOSTID=rank$RANK exec "$@"'
  device=cuda
fi

run() {
  "$oneflow" launch --nproc-per-node "$ranks" sh -c "$each_rank" sh "$tests" --gtest_brief=1 --gtest_filter="$1"
}

if [ "$4" = nccl-on-one-gpu ]; then
  log=$(ONEFLOW_DEBUG_MODE=1 run Collectives.AutogradSeesTheWrite/cuda 2>&1) || true
  case $log in
    *'use NCCL'*) ;;
    *) printf '%s\nThe ranks did not use NCCL.\n' "$log" >&2 && exit 1 ;;
  esac
fi
run "Boxing.*/$device:Collectives.*/$device"
# A failure closes the ranks' links, so each of these gets new processes.
for failure in $("$tests" --gtest_list_tests --gtest_filter="Failure.*/$device" | awk '/^  / { print $1 }'); do
  run "Failure.$failure"
done
