#pragma once

#include <nccl.h>

#include <atomic>
#include <cstddef>
#include <cstdint>

namespace oneflow::emulation {

enum class CallKind : uint8_t { all_reduce, reduce, all_gather, reduce_scatter, point_to_point };

/// What both ends of a message must have asked for.
struct CallTag {
  CallKind kind;
  size_t count;
  ncclDataType_t type;
  ncclRedOp_t op = ncclSum;
  int root = -1;

  friend bool operator==(const CallTag&, const CallTag&) = default;
};

/// The memory that the ranks of one communicator share, be they threads or processes.
class Wires {
 public:
  static constexpr int kMaxRanks = 8;
  static constexpr size_t kMaxMessage = size_t{1} << 27;

  struct Seat {
    char gpu[64];
    int size;
    std::atomic<bool> has_come;
    std::atomic<bool> has_gone;
    std::atomic<bool> has_cut_a_call;  ///< It aborted with work under way.
  };

  /// Holds one message at a time from one rank to another.
  struct Wire {
    std::atomic<bool> is_full;
    CallTag tag;
    std::byte data[kMaxMessage];
  };

  /// Makes the memory, and names it.
  static ncclUniqueId create();

  explicit Wires(const ncclUniqueId& id);
  Wires(const Wires&) = delete;
  Wires& operator=(const Wires&) = delete;
  ~Wires();

  /// For the creator, once all ranks have the memory.
  static void forget(const ncclUniqueId& id);

  Seat& seat(int rank) const { return shared_->seats[rank]; }
  Wire& wire(int from, int to) const { return shared_->wires[from][to]; }

 private:
  struct Shared {
    Seat seats[kMaxRanks];
    Wire wires[kMaxRanks][kMaxRanks];
  };

  Shared* shared_;
};

}  // namespace oneflow::emulation
