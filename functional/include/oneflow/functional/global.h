#pragma once

#include <optional>

#include "oneflow/functional/tensor.h"

// Tensors that are spread over ranks. Tensor has to_global, to_local and full_tensor.

namespace oneflow {

/// Options of distribute.
struct DistributeOptions {
  std::optional<int> source = {};  ///< Any rank of the world; the placement's first by default.
};

/// The whole local `tensor` of one rank as a global tensor. Every rank of the world calls it; the others' `tensor` is
/// not read, and may be undefined. The source gets the whole gradient.
ONEFLOW_API Tensor distribute(const Tensor& tensor, const Placement& placement, const SbpList& sbp,
                              const DistributeOptions& options = {});

/// Within its scope on this thread, an op that would have to box a tensor throws PlacementError instead. to_global,
/// distribute and full_tensor still work. With `forbid` false it lifts an outer one.
class ONEFLOW_API NoImplicitBoxing {
 public:
  [[nodiscard]] explicit NoImplicitBoxing(bool forbid = true);
  NoImplicitBoxing(const NoImplicitBoxing&) = delete;
  NoImplicitBoxing& operator=(const NoImplicitBoxing&) = delete;
  ~NoImplicitBoxing();

 private:
  bool previous_;
};

}  // namespace oneflow
