#pragma once

#include <span>
#include <vector>

#include "communicator.h"

namespace oneflow::detail {

void fill_with_zeros(const LocalTensor& tensor);

/// Copies between any devices, unless both are the same elements.
void copy_unless_same(const LocalTensor& source, const LocalTensor& target);

/// Uninitialised and row-major, with the shape and dtype of `model`.
LocalTensor packed_like(const LocalTensor& model, Device device);

/// `tensor` if it is row-major on `device`, else such a copy.
LocalTensor packed(const LocalTensor& tensor, Device device);

/// Writes what arrives for a round's receives, in their order, combining the parts of each block.
class Assembler {
 public:
  Assembler(std::span<const Parcel> receives, Reduction reduction) : receives_(receives), reduction_(reduction) {}

  /// Takes the data for the next receive. It is on any device, and must stay unchanged through the following call.
  void take(const LocalTensor& data);

 private:
  std::span<const Parcel> receives_;
  Reduction reduction_;
  size_t next_ = 0;
  int terms_ = 0;
  LocalTensor so_far_;
};

/// A round's traffic with other ranks as row-major buffers on one device, for a transport that moves bytes.
/// Tensors that are already so are used as they are.
class Staging {
 public:
  Staging(const Exchange& round, int rank, Device device);

  const std::vector<Parcel>& sends() const { return sends_; }
  const std::vector<Parcel>& receives() const { return receives_; }

  /// Writes the round's targets, once the receives hold their data.
  void assemble() const;

 private:
  const Exchange& round_;
  int rank_;
  std::vector<Parcel> sends_;
  std::vector<Parcel> receives_;
};

}  // namespace oneflow::detail
