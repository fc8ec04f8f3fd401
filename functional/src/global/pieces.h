#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "oneflow/core/internal/shard.h"
#include "oneflow/functional/tensor.h"

// Local tensors as the pieces of a global one. Every rank judges the same reports, so all succeed or all throw.

namespace oneflow::detail {

/// What a rank tells the others about its local tensor.
struct Report {
  ShapeKey shape = {};
  ShapeKey strides = {};
  uint64_t values = 0;  ///< A hash, if they are to be compared.
  uint64_t call = 0;    ///< A hash of the arguments that must be the same on every rank.
  DType dtype = float32;
  DeviceType device = DeviceType::cpu;
  bool is_defined = false;
  bool requires_grad = false;
  uint32_t padding = 0;
};

/// The reports of the whole world by rank. Throws PlacementError unless all give the same `arguments`.
std::vector<Report> exchange_reports(std::string_view op, const Tensor& local, const std::string& arguments,
                                     bool hash_values);

/// Whether more than one rank holds each element.
bool has_replicas(const Layout& layout);

/// Throws PlacementError, ending in `advice`, unless the replicas of `layout` hold the same bits. For its members.
void require_same_replicas(std::string_view op, const Tensor& local, const Layout& layout, std::string_view advice);

/// How the local tensors of a layout's ranks fit together.
class Pieces {
 public:
  /// Throws PlacementError, ShapeError or DTypeError if they do not. Replicas must have reported the same values.
  Pieces(const std::vector<Report>& reports, const Layout& layout);

  /// Dense, with the first piece's order of dims.
  const Meta& meta() const { return meta_; }
  const Layout& layout() const { return layout_; }
  bool requires_grad() const { return requires_grad_; }

  // Between this rank's piece and its balanced shard, both on the placement's device. Only members call.
  void to_shard(const LocalTensor& piece, const LocalTensor& shard) const { move(piece, shard, true); }
  void from_shard(const LocalTensor& shard, const LocalTensor& piece) const { move(shard, piece, false); }

 private:
  void move(const LocalTensor& from, const LocalTensor& to, bool balances) const;

  Layout layout_;
  Meta meta_;
  std::vector<Box> boxes_;  ///< In the order of the placement's ranks.
  bool requires_grad_ = false;
};

}  // namespace oneflow::detail
