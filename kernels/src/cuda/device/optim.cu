#include <list>

#include "cuda/device/access.cuh"
#include "cuda/runtime/capture.h"
#include "cuda/tables.h"
#include "oneflow/kernels/scalar/sgd.h"

namespace oneflow::detail::gpu {
namespace {

/// The step of many parameters. Their table goes with the launch, which takes up to 32 KB of arguments.
template <class T>
struct Sgd {
  static constexpr int kCapacity = 256;
  static constexpr int kCount = kPackSize<T>;
  static constexpr int64_t kPerBlock = int64_t{4} * kThreads * kCount;

  struct Entry {
    T* parameter;
    const T* grad;
    T* velocity;  ///< Null without momentum.
    int64_t size;
    unsigned first_block;
    bool is_first_step;
    bool is_aligned;
  };

  scalar::SgdUpdate<T> rule;
  const double* replayed_lr;  ///< Takes the place of the rule's in a graph.
  int count = 0;
  Entry entries[kCapacity] = {};

  __device__ const Entry& entry_of_block() const {
    int low = 0;
    for (int high = count; high - low > 1;) {
      const int middle = (low + high) / 2;
      (entries[middle].first_block <= blockIdx.x ? low : high) = middle;
    }
    return entries[low];
  }

  template <int kWidth>
  __device__ static void step(const scalar::SgdUpdate<T>& update, const Entry& entry, int64_t first, int64_t end) {
    using Values = Pack<T, kWidth>;
    for (int64_t at = first + threadIdx.x * kWidth; at < end; at += kThreads * kWidth) {
      Values parameter = Values::load(entry.parameter + at);
      const Values grad = Values::load(entry.grad + at);
      Values velocity = entry.velocity && !entry.is_first_step ? Values::load(entry.velocity + at) : grad;
      for (int i = 0; i < kWidth; ++i) update(parameter[i], grad[i], velocity[i], entry.is_first_step);
      parameter.store(entry.parameter + at);
      if (entry.velocity) velocity.store(entry.velocity + at);
    }
  }

  __device__ void operator()() const {
    scalar::SgdUpdate<T> update = rule;
    if (replayed_lr) update.lr = static_cast<Compute<T>>(*replayed_lr);
    const Entry entry = entry_of_block();
    const int64_t first = (blockIdx.x - entry.first_block) * kPerBlock;
    const int64_t end = first + kPerBlock < entry.size ? first + kPerBlock : entry.size;
    const int64_t packed_end = entry.is_aligned ? end - end % kCount : first;
    step<kCount>(update, entry, first, packed_end);
    step<1>(update, entry, packed_end, end);
  }
};

/// Dense copies of the few operands that are not laid out as the kernel needs.
class Copies {
 public:
  const LocalTensor& as(const Meta& layout, LocalTensor&& tensor, bool is_written) = delete;
  const LocalTensor& as(const Meta& layout, const LocalTensor& tensor, bool is_written) {
    if (tensor.has_layout_of(layout)) return tensor;
    return copies_.emplace_back(copy_as(tensor, layout), is_written ? &tensor : nullptr).first;
  }
  void write_back() const {
    for (const auto& [dense, original] : copies_) {
      if (original) copy({&dense}, *original);
    }
  }

 private:
  std::list<std::pair<LocalTensor, const LocalTensor*>> copies_;
};

template <class T>
void step_those_of_type(const Queue& queue, const SgdParams& params, const double* replayed_lr,
                        std::span<const SgdOperands> all) {
  Sgd<T> kernel{scalar::SgdUpdate<T>(params), replayed_lr};
  int64_t blocks = 0;
  const auto flush = [&] {
    launch(queue, std::exchange(blocks, 0), 1, kernel);
    kernel.count = 0;
  };
  Copies copies;
  for (const auto& [parameter, grad, velocity, is_first_step] : all) {
    if (parameter->dtype != dtype_of<T> || parameter->numel() == 0) continue;
    const Meta layout = Meta::like(*parameter, parameter->dtype);
    T* values = queue.write<T>(copies.as(layout, *parameter, true));
    const T* slopes = queue.read<T>(copies.as(layout, *grad, false));
    T* speeds = velocity ? queue.write<T>(copies.as(layout, *velocity, true)) : nullptr;
    kernel.entries[kernel.count++] = {values,
                                      slopes,
                                      speeds,
                                      layout.numel(),
                                      static_cast<unsigned>(blocks),
                                      is_first_step,
                                      is_aligned(values) && is_aligned(slopes) && is_aligned(speeds)};
    blocks += ceil_div(layout.numel(), Sgd<T>::kPerBlock);
    if (kernel.count == Sgd<T>::kCapacity) flush();
  }
  flush();
  copies.write_back();
}

void sgd(const SgdParams& params, std::span<const SgdOperands> all) {
  if (all.empty()) return;
  const Queue queue(all[0].parameter->device());
  unsigned dtypes = 0;
  for (const SgdOperands& operands : all) {
    if (operands.velocity && operands.is_first_step)
      refuse_in_capture("starts the momentum; give it an eager run first");
    dtypes |= 1U << static_cast<int>(operands.parameter->dtype);
  }
  Capture* capture = active_capture();
  const double* replayed_lr = capture ? capture->parameter<double>([lr = params.lr] { return *lr; }) : nullptr;
  for (const DType dtype : {float16, bfloat16, float32, float64}) {
    if ((dtypes >> static_cast<int>(dtype) & 1U) == 0) continue;
    visit_floating(dtype, [&]<class T>() { step_those_of_type<T>(queue, params, replayed_lr, all); });
  }
}

}  // namespace

OptimKernels optim_kernels() { return {sgd}; }

}  // namespace oneflow::detail::gpu
