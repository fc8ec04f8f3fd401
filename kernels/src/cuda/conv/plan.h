#pragma once

#include <cudnn.h>

#include <array>
#include <compare>
#include <memory>
#include <vector>

#include "cuda/runtime/queue.h"

// The one place that speaks to cuDNN. It uses the descriptor calls, which need no further dependency.
namespace oneflow::detail::gpu {

enum class ConvPass : uint8_t { forward, input_grad, weight_grad };

/// Whether a convolution's tensors are row-major, and not channels-last: cuDNN promises float64 in no other layout.
inline bool is_row_major(DType dtype) { return dtype == float64; }

/// All that the choice of an algorithm depends on. Tensors are aligned to 16 bytes.
struct ConvProblem {
  std::array<int, 4> x, weight, y;
  std::array<int, 2> stride, padding, dilation;
  int groups;
  int16_t device;
  DType dtype;
  ConvPass pass;
  bool tf32, deterministic, benchmark;
  bool padding_byte = false;  ///< Problems are hashed as bytes.

  friend auto operator<=>(const ConvProblem&, const ConvProblem&) = default;
};

/// The three tensors of a convolution, or their gradients. The pass says which is written.
struct ConvData {
  void* x;
  void* weight;
  void* y;
};

class ConvPlan {
 public:
  /// The calling thread's plan, valid for its next few hundred calls. Null if cuDNN has no algorithm for the problem.
  static const ConvPlan* find(const ConvProblem& problem);

  explicit ConvPlan(const ConvProblem& problem);

  /// `accumulate` adds to the output.
  void run(const Queue& queue, const ConvData& data, bool accumulate) const;

 private:
  struct Algorithm {
    int id;
    cudnnMathType_t math;
    bool is_deterministic;
  };
  struct Destroy {
    void operator()(cudnnTensorDescriptor_t descriptor) const { cudnnDestroyTensorDescriptor(descriptor); }
    void operator()(cudnnFilterDescriptor_t descriptor) const { cudnnDestroyFilterDescriptor(descriptor); }
    void operator()(cudnnConvolutionDescriptor_t descriptor) const { cudnnDestroyConvolutionDescriptor(descriptor); }
  };

  bool describe();
  std::vector<Algorithm> ranked(const Queue& queue, const ConvData* timed_on, const Storage* workspace) const;
  std::vector<Algorithm> ranked_by_time(const Queue& queue) const;
  bool try_algorithm(const Queue& queue, const Algorithm& algorithm) const;
  bool choose_next(const Queue& queue) const;
  cudnnStatus_t launch(const Queue& queue, const ConvData& data, bool accumulate) const;
  size_t workspace_limit() const;

  ConvProblem problem_;
  std::unique_ptr<cudnnTensorStruct, Destroy> x_, y_;
  std::unique_ptr<cudnnFilterStruct, Destroy> weight_;
  std::unique_ptr<cudnnConvolutionStruct, Destroy> conv_;
  std::vector<Algorithm> candidates_;
  // An algorithm that cuDNN has listed can still refuse to run, and then the next takes over.
  mutable size_t tried_ = 0;
  mutable int algorithm_ = -1;
  mutable size_t workspace_bytes_ = 0;
};

}  // namespace oneflow::detail::gpu
