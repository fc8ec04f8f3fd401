#include <cmath>

#include "cuda/device/launch.cuh"
#include "cuda/tables.h"
#include "oneflow/kernels/scalar/sorting.h"

namespace oneflow::detail::gpu {
namespace {

using scalar::Ranked;

/// A thread for each chunk of each line. The first launch adds up the chunks; the second starts each from those before.
template <class T, class Total>
struct CumulativeSum {
  const T* x;
  int64_t length;
  int64_t inner;
  int64_t chunk_length;
  int64_t chunks;
  bool reverse;
  Total* chunk_sums;
  T* out = nullptr;

  __device__ void operator()(int64_t item) const {
    const int64_t chunk = item / inner % chunks;
    const int64_t line = item / inner / chunks * length * inner + item % inner;
    Total total = 0;
    for (int64_t earlier = chunk; out && earlier > 0; --earlier) total += chunk_sums[item - earlier * inner];
    for (int64_t i = chunk * chunk_length; i < (chunk + 1) * chunk_length && i < length; ++i) {
      const int64_t at = line + (reverse ? length - 1 - i : i) * inner;
      total += x[at];
      if (out) out[at] = static_cast<T>(total);
    }
    if (!out) chunk_sums[item] = total;
  }
};

template <class T, class Total>
void add_up(const LocalTensor& x, bool reverse, const LocalTensor& out) {
  constexpr int64_t kShortestChunk = 64;
  const Queue queue(out.device());
  const int64_t length = x.shape[1];
  const int64_t chunk_length = std::max(static_cast<int64_t>(std::sqrt(length)), kShortestChunk);
  const int64_t chunks = ceil_div(length, chunk_length);
  const int64_t items = x.numel() / length * chunks;
  const Ref<Storage> sums = queue.scratch(items * sizeof(Total));
  CumulativeSum<T, Total> kernel{
      queue.read<T>(x), length, x.shape[2], chunk_length, chunks, reverse, reinterpret_cast<Total*>(sums->data())};
  if (chunks > 1) for_each(queue, 0, items, kernel);
  kernel.out = queue.write<T>(out);
  for_each(queue, 0, items, kernel);
}

void cumulative_sum(const LocalTensor& x, bool reverse, const LocalTensor& out) {
  if (x.dtype == int64) return add_up<uint64_t, uint64_t>(x, reverse, out);  // Unsigned, so that it wraps.
  x.dtype == float64 ? add_up<double, double>(x, reverse, out) : add_up<float, double>(x, reverse, out);
}

template <class T>
struct Rank {
  const T* x;
  Ranked* ranked;
  int64_t length;
  bool descending;

  __device__ void operator()(int64_t at) const { ranked[at] = scalar::ranked(x[at], at % length, descending); }
};

/// Merges neighbouring sorted runs. Each element counts, by bisection, those of the other run that come before it.
struct MergeRuns {
  const Ranked* from;
  Ranked* to;
  int64_t length;
  int64_t run;

  __device__ void operator()(int64_t at) const {
    const int64_t column = at % length;
    const int64_t row = at - column;
    const int64_t other = ((column / run) ^ 1) * run;
    const Ranked own = from[at];
    int64_t before = 0;
    for (int64_t step = run; step > 0; step /= 2) {
      const int64_t probe = other + before + step - 1;
      if (before + step <= run && probe < length && from[row + probe] < own) before += step;
    }
    to[row + column / (2 * run) * (2 * run) + column % run + before] = own;
  }
};

struct KeepPositions {
  const Ranked* ranked;
  int64_t* out;
  int64_t length;
  int64_t kept;

  __device__ void operator()(int64_t at) const { out[at] = ranked[at / kept * length + at % kept].position; }
};

void argsort(const LocalTensor& x, bool descending, const LocalTensor& out) {
  const Queue queue(out.device());
  const int64_t count = x.numel();
  const int64_t length = x.shape.back();
  const Ref<Storage> buffers = queue.scratch(2 * count * sizeof(Ranked));
  auto* from = reinterpret_cast<Ranked*>(buffers->data());
  Ranked* to = from + count;
  x.dtype == int64 ? for_each(queue, 0, count, Rank<int64_t>{queue.read<int64_t>(x), from, length, descending})
                   : for_each(queue, 0, count, Rank<double>{queue.read<double>(x), from, length, descending});
  for (int64_t run = 1; run < length; run *= 2) {
    for_each(queue, 0, count, MergeRuns{from, to, length, run});
    std::swap(from, to);
  }
  for_each(queue, 0, out.numel(), KeepPositions{from, queue.write<int64_t>(out), length, out.shape.back()});
}

}  // namespace

SequenceKernels sequence_kernels() { return {cumulative_sum, argsort}; }

}  // namespace oneflow::detail::gpu
