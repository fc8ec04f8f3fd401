#pragma once

#include <array>
#include <cstddef>
#include <functional>
#include <memory>
#include <span>

#include "oneflow/core/internal/gpu_backend.h"
#include "oneflow/core/internal/local_tensor.h"
#include "oneflow/kernels/reduce.h"

namespace oneflow::detail {

/// One rank's end of an NCCL communicator. Peers are positions in its group, and must make the same calls in the same
/// order: nothing here compares them. Failures are CommError.
///
/// A call is queued on the communicator's own stream, after the work on the current one. Tensors are dense, on this
/// GPU, and taken in their memory order; they may be dropped at once. Those that are reduced are not bool or int16.
class GpuCommunicator {
 public:
  struct Message {
    int peer;
    const LocalTensor* data;
  };

  /// Leaves cleanly if all work is done, and aborts otherwise. It never waits for a peer.
  virtual ~GpuCommunicator() = default;

  // `out` may be `in`, or for the two that gather and scatter hold it, or be held by it, at this rank's block.
  virtual void all_reduce(ReduceOp op, const LocalTensor& in, const LocalTensor& out) = 0;
  /// `out` is null but on the root.
  virtual void reduce(ReduceOp op, const LocalTensor& in, const LocalTensor* out, int root) = 0;
  virtual void broadcast(const LocalTensor& data, int root) = 0;
  /// Blocks are equal, and in the order of the group.
  virtual void all_gather(const LocalTensor& in, const LocalTensor& out) = 0;
  virtual void reduce_scatter(ReduceOp op, const LocalTensor& in, const LocalTensor& out) = 0;
  /// One group of sends and receives, as bytes. Those of a pair of ranks match in order; empty ones are left out.
  virtual void exchange(std::span<const Message> sends, std::span<const Message> receives) = 0;

  /// Makes the current stream's later work follow all calls so far. The host does not wait.
  virtual void join() = 0;
  /// Whether the GPU has finished all calls so far. Throws if NCCL has met an error.
  virtual bool is_idle() = 0;
  /// Ends the work that waits for peers, so that the GPU can go on. Later calls throw.
  virtual void abort() noexcept = 0;
};

/// Names a new communicator. One member makes it and hands it to the others.
using GpuCommunicatorId = std::array<std::byte, 128>;

struct GpuCommunicatorSetup {
  GpuCommunicatorId id;
  int size;
  int position;
  Device device;
  /// Called over and over while the host waits for peers, as in connecting. It ends the wait by throwing.
  std::function<void()> while_waiting;
};

struct GpuCollectives {
  GpuCommunicatorId (*new_id)();
  /// Collective over the members.
  std::unique_ptr<GpuCommunicator> (*connect)(const GpuCommunicatorSetup& setup);
  /// Equal for two ranks exactly when NCCL would refuse them as sharing a GPU. It honours NCCL_HOSTID.
  uint64_t (*gpu_identity)(Device device);
};

/// Null if the back end was built without NCCL. Throws DeviceError for a device that cannot be used.
const GpuCollectives* gpu_collectives(Device device);

}  // namespace oneflow::detail
