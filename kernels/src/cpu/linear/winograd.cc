#include <algorithm>
#include <type_traits>

#include "cpu/linear/conv.h"
#include "cpu/linear/epilogue.h"
#include "cpu/linear/gemm.h"
#include "cpu/linear/winograd_tiles.h"

// A thread transforms a chunk of its tiles, multiplies each plane by the transformed weight a block of filters at a
// time, and transforms the products back while they are still in its cache.

namespace oneflow::detail::cpu {
namespace winograd {
namespace {

// With a weight that is transformed block by block: the 36 planes of a block fit the second cache, and chunks are long,
// because each repeats that transform.
constexpr int64_t kBlockDepth = 64;
constexpr int64_t kBlockColumns = 32;
constexpr int64_t kChunkFloats = 32768;  // In each plane.
constexpr int64_t kMaxChunk = 128;

// With a shared one, chunks are short enough to stay in the second cache.
constexpr int64_t kMinSharedTiles = 96;
constexpr int64_t kSharedDepth = 128;
constexpr int64_t kSharedColumns = 64;
constexpr int64_t kSharedWeightLimit = 128 * 128;
constexpr int64_t kSharedChunk = 24;

// A forward pass, or an input gradient seen as one.
struct Problem {
  int64_t tiles;
  int64_t depth;
  int64_t columns;
  InputSquares input;
  Squares<float, kTile> output;
  Factor first_tap;
  int64_t tap_stride;  // In floats.
  const float* bias;
  const Epilogue* epilogue = nullptr;

  Factor tap(int index) const {
    Factor result = first_tap;
    result.lines.data += index * tap_stride;
    return result;
  }
};

// The transformed weight is four times the weight's size. A small one that serves many chunks is made once and shared.
// Otherwise each thread makes the block that it needs next, which so never leaves its cache.
struct Sizes {
  Sizes(const Problem& problem, const Partition& partition, int64_t panel_width) {
    shared = problem.depth * problem.columns <= kSharedWeightLimit && problem.tiles >= kMinSharedTiles;
    depth = even_block(problem.depth, shared ? kSharedDepth : kBlockDepth, kLine);
    columns = even_block(partition.max_columns(), shared ? kSharedColumns : kBlockColumns, panel_width);
    tiles =
        even_block(partition.max_rows(),
                   shared ? kSharedChunk : std::clamp<int64_t>(kChunkFloats / problem.depth, kSharedChunk, kMaxChunk));
    input_plane = plane_stride(tiles * depth);
    weight_plane = plane_stride(depth * (shared ? round_up(problem.columns, panel_width) : columns));
    output_plane = plane_stride(tiles * columns);
    depth_blocks = ceil_div(problem.depth, depth);
  }

  bool shared;
  int64_t tiles;
  int64_t columns;
  int64_t depth;
  int64_t depth_blocks;
  int64_t input_plane;
  int64_t weight_plane;
  int64_t output_plane;
};

// `taps` has room for nine panels.
void transform_weight(const Microkernels& kernels, const Problem& problem, Range columns, Range depth, float* planes,
                      int64_t stride, float* taps) {
  const int64_t panel = depth.size() * kernels.panel_width;
  for (int64_t column = columns.begin; column < columns.end; column += kernels.panel_width, planes += panel) {
    const Range some = columns.from(column, kernels.panel_width);
    const float* square[9];
    for (int tap = 0; tap < 9; ++tap) {
      float* const packed = taps + tap * plane_stride(panel);
      if (some.size() < kernels.panel_width) std::fill_n(packed, panel, 0.0F);
      pack_panels(kernels, problem.tap(tap), some, depth, packed, nullptr);
      square[tap] = packed;
    }
    kernels.transform_weight(square, panel, {planes, stride, panel, 0});
  }
}

int64_t taps_floats(const Sizes& sizes, int64_t panel_width) { return 9 * plane_stride(sizes.depth * panel_width); }

// One thread's part.
class Worker {
 public:
  static int64_t workspace_floats(const Problem& problem, const Sizes& sizes, int64_t panel_width) {
    return kPlanes * (sizes.depth_blocks * sizes.input_plane + sizes.output_plane) + problem.depth + sizes.columns +
           (sizes.shared ? 0 : kPlanes * sizes.weight_plane + taps_floats(sizes, panel_width));
  }

  Worker(const Microkernels& kernels, const Problem& problem, const Sizes& sizes, float* shared, float* workspace)
      : kernels_(kernels),
        problem_(problem),
        sizes_(sizes),
        inputs_(workspace),
        outputs_(inputs_ + kPlanes * sizes.depth_blocks * sizes.input_plane),
        zeros_(outputs_ + kPlanes * sizes.output_plane),
        discarded_(zeros_ + problem.depth),
        weights_(sizes.shared ? shared : discarded_ + sizes.columns) {
    std::fill_n(zeros_, problem.depth, 0.0F);
  }

  void run(const Block& part) {
    for (int64_t tile = part.rows.begin; tile < part.rows.end; tile += sizes_.tiles) {
      const Range tiles = part.rows.from(tile, sizes_.tiles);
      transform_input(tiles);
      for (int64_t column = part.columns.begin; column < part.columns.end; column += sizes_.columns) {
        const Range columns = part.columns.from(column, sizes_.columns);
        for (int64_t k = 0; k < problem_.depth; k += sizes_.depth) {
          const Block block = {tiles, columns, part.depth.from(k, sizes_.depth)};
          prefetch_after(block, part);
          multiply(block);
        }
        restore_output(tiles, columns);
      }
    }
  }

 private:
  void transform_input(Range tiles) {
    for (int64_t row = 0; row < tiles.size(); ++row) {
      const float* square[kPlanes];
      problem_.input.find(tiles.begin + row, 0, zeros_, square);
      kernels_.transform_input(
          square, problem_.depth,
          {inputs_ + row * sizes_.depth, sizes_.input_plane, sizes_.depth, kPlanes * sizes_.input_plane});
    }
  }

  void prefetch_after(const Block& block, const Block& part) {
    const bool last_depth = block.depth.end == part.depth.end;
    const bool last_columns = block.columns.end == part.columns.end;
    prefetches_.clear();
    if (!sizes_.shared) {
      const int64_t column = !last_depth ? block.columns.begin : last_columns ? part.columns.begin : block.columns.end;
      const Range columns = part.columns.from(column, sizes_.columns);
      const Range depth = part.depth.from(last_depth ? 0 : block.depth.end, sizes_.depth);
      for (int tap = 0; tap < 9; ++tap) problem_.tap(tap).prefetch(columns, depth, prefetches_, kernels_.per_float);
    }
    if (last_depth) problem_.output.prefetch(block.rows, block.columns, prefetches_);
    if (last_columns) problem_.input.prefetch(part.rows.from(block.rows.end, sizes_.tiles), block.depth, prefetches_);
  }

  void multiply(const Block& block) {
    const int64_t depth_block = block.depth.begin / sizes_.depth;
    const float* a = inputs_ + depth_block * kPlanes * sizes_.input_plane;
    float* c = outputs_;
    Strip strip = {{}, {}, weights_, block.depth.size(), block.columns.size(), depth_block > 0, nullptr, &prefetches_};
    if (sizes_.shared) {
      strip.b += depth_block * kPlanes * sizes_.weight_plane + block.columns.begin * block.depth.size();
    } else {
      transform_weight(kernels_, problem_, block.columns, block.depth, weights_, sizes_.weight_plane,
                       weights_ + kPlanes * sizes_.weight_plane);
    }
    for (int plane = 0; plane < kPlanes; ++plane) {
      multiply_strips(kernels_.for_planes().multiply, strip, block.rows.size(), [&](int slot, int64_t row) {
        strip.a[slot] = a + row * sizes_.depth;
        strip.c[slot] = c + row * sizes_.columns;
      });
      a += sizes_.input_plane;
      strip.b += sizes_.weight_plane;
      c += sizes_.output_plane;
    }
  }

  void restore_output(Range tiles, Range columns) {
    for (int64_t row = 0; row < tiles.size(); ++row) {
      float* square[kTile * kTile];
      problem_.output.find(tiles.begin + row, columns.begin, discarded_, square);
      kernels_.restore_output({outputs_ + row * sizes_.columns, sizes_.output_plane, sizes_.columns, 0}, columns.size(),
                              problem_.bias ? problem_.bias + columns.begin : nullptr, square);
      if (!problem_.epilogue) continue;
      const auto outside = std::ranges::remove(square, discarded_);
      problem_.epilogue->apply(square, outside.begin() - square, columns);
    }
  }

  const Microkernels& kernels_;
  const Problem& problem_;
  const Sizes& sizes_;
  float* inputs_;     // (depth block, plane, tile, channel)
  float* outputs_;    // (plane, tile, filter)
  float* zeros_;      // The padding.
  float* discarded_;  // Takes the outputs of a tile that lie beyond the image.
  float* weights_;    // (depth block if shared, plane, panel)
  PrefetchQueue prefetches_;
};

void share_weight(const Microkernels& kernels, const Problem& problem, const Sizes& sizes, float* shared) {
  const int64_t width = kernels.panel_width;
  const int64_t panels = ceil_div(problem.columns, width);
  const int parts = thread_count(panels * sizes.depth_blocks, 1);
  const Scratch<float> taps(parts * taps_floats(sizes, width));
  parallel_parts(panels * sizes.depth_blocks, parts, [&](int part, int64_t begin, int64_t end) {
    for (int64_t index = begin; index < end; ++index) {
      const Range columns = Range{0, problem.columns}.from(index % panels * width, width);
      const Range depth = Range{0, problem.depth}.from(index / panels * sizes.depth, sizes.depth);
      transform_weight(kernels, problem, columns, depth,
                       shared + index / panels * kPlanes * sizes.weight_plane + columns.begin * depth.size(),
                       sizes.weight_plane, taps.data() + part * taps_floats(sizes, width));
    }
  });
}

void convolve(const Microkernels& kernels, const Problem& problem) {
  const int64_t width = kernels.panel_width;
  const Partition partition({problem.tiles, 1}, {problem.columns, width}, {problem.depth, problem.depth}, kPlanes);
  const Sizes sizes(problem, partition, width);
  const Scratch<float> shared(sizes.shared ? sizes.depth_blocks * kPlanes * sizes.weight_plane : 0);
  if (sizes.shared) share_weight(kernels, problem, sizes, shared.data());
  partition.run(Worker::workspace_floats(problem, sizes, width), [&](int part, float* workspace) {
    Worker(kernels, problem, sizes, shared.data(), workspace).run(partition.block(part));
  });
}

}  // namespace
}  // namespace winograd

template <class T>
bool WinogradConv<T>::takes(const ConvShape& shape) {
  const auto fits = [](const ConvAxis& axis) { return axis.kernel == 3 && axis.stride == 1; };
  return DirectConv<>::takes(shape) && fits(shape.y) && fits(shape.x) && shape.in_channels % kLine == 0 &&
         shape.out_channels % kLine == 0;
}

template <class T>
void WinogradConv<T>::forward(const ConvShape& shape, const T* x, const T* weight, const T* bias, T* y) const {
  const int64_t tap = shape.in_channels / kPerFloat<T>;
  const Scratch<float> offsets(bias ? shape.out_channels : 0);
  if (bias) std::copy_n(bias, shape.out_channels, offsets.data());
  winograd::convolve(kernels_, {.tiles = winograd::tile_count(shape.batch, shape.y, shape.x),
                                .depth = shape.in_channels,
                                .columns = shape.out_channels,
                                .input = {x, shape.in_channels, shape.y, shape.x},
                                .output = {y, shape.out_channels, shape.y, shape.x},
                                .first_tap = {Lines::strided(as_floats(weight), 9 * tap)},
                                .tap_stride = tap,
                                .bias = bias ? offsets.data() : nullptr,
                                .epilogue = epilogue_});
}

template <class T>
void WinogradConv<T>::input_grad(const ConvShape& shape, const T* dy, const T* weight, T* dx) const {
  // It is the convolution of dy with the taps in reverse.
  const auto reversed = [](const ConvAxis& axis) { return ConvAxis{axis.output, axis.input, 3, 1, 2 - axis.padding}; };
  const ConvAxis y = reversed(shape.y);
  const ConvAxis x = reversed(shape.x);
  const int64_t tap = shape.in_channels / kPerFloat<T>;
  winograd::convolve(kernels_, {.tiles = winograd::tile_count(shape.batch, y, x),
                                .depth = shape.out_channels,
                                .columns = shape.in_channels,
                                .input = {dy, shape.out_channels, y, x},
                                .output = {dx, shape.in_channels, y, x},
                                .first_tap = {Lines::strided(as_floats(weight) + 8 * tap, 9 * tap), true},
                                .tap_stride = -tap,
                                .bias = nullptr});
}

template <class T>
void WinogradConv<T>::weight_grad(const ConvShape& shape, const T* dy, const T* x, T* dweight) const {
  const auto run_into = [&](float* sums) {
    winograd::weight_grad(kernels_, shape, {dy, shape.out_channels, shape.y, shape.x},
                          {x, shape.in_channels, shape.y, shape.x}, sums);
  };
  if constexpr (std::is_same_v<T, float>) {
    run_into(dweight);
  } else {
    const int64_t count = shape.out_channels * 9 * shape.in_channels;
    const Scratch<float> wide(count);
    run_into(wide.data());
    round_sums(wide.data(), dweight, count);
  }
}

template class WinogradConv<float>;
template class WinogradConv<BFloat16>;

}  // namespace oneflow::detail::cpu
