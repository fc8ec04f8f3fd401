#pragma once

#include <vector>

#include "oneflow/api/nn/data_parallel.h"
#include "oneflow/boxing/boxing.h"

namespace oneflow::detail {

/// Averages a module's gradients over ranks during backward.
///
/// Gradients accumulate straight in flat buckets. A bucket starts its all-reduce once it and all before it are full, so
/// every rank starts them in one order, whichever parameters it has used. The end of backward starts the rest.
class Reducer {
 public:
  Reducer(const nn::Module& module, const nn::DataParallelOptions& options);
  Reducer(const Reducer&) = delete;
  Reducer& operator=(const Reducer&) = delete;
  ~Reducer();

  /// Comes before a forward pass that records. It starts afresh if parameters have been frozen, moved or replaced.
  void prepare();
  /// This rank's, in the group.
  int position() const { return position_; }

  bool syncs = true;

 private:
  struct Parameter {
    Tensor tensor;
    uint32_t data_epoch;
    bool is_trained;
    Tensor slot = {};  ///< Its gradient's place in a bucket.
    size_t bucket = 0;
    bool is_ready = false;
  };
  struct Bucket {
    std::vector<size_t> parameters = {};
    Tensor data = {};
    size_t ready = 0;
    PendingBoxing reduction = {};
  };
  struct Buffer {
    Tensor tensor;
    uint64_t version;  ///< When the ranks last had it alike.
  };

  void build();
  void make_buckets();
  void release();
  void on_ready(size_t parameter);
  void start_next_bucket();
  void list_buffers();
  void finish();
  void end_round();

  const nn::Module& module_;
  nn::DataParallelOptions options_;
  Placement group_;
  int position_;
  std::vector<Parameter> parameters_;
  std::vector<Bucket> buckets_;
  std::vector<Buffer> buffers_;
  std::vector<HookHandle> hooks_;
  size_t started_ = 0;
  bool is_reducing_ = false;
};

}  // namespace oneflow::detail
