#include "oneflow/api/io/rng_state.h"

#include <array>

#include "oneflow/core/internal/check.h"
#include "oneflow/core/internal/context.h"
#include "oneflow/functional/creation.h"

namespace oneflow {
namespace {

enum Field : uint8_t { tag, seed, index, has_global_seed, global_seed, global_index, field_count };

constexpr uint64_t kTag = 0x5068696C6F7831;  // "Philox1". Another generator would need another.

}  // namespace

Tensor get_rng_state() {
  detail::RankContext& rank = detail::rank_context();
  const detail::RandomDraw local = rank.generator.peek();
  const detail::RandomDraw global = rank.has_global_seed ? rank.global_generator.peek() : detail::RandomDraw();
  const std::array<uint64_t, field_count> fields = {
      kTag, local.seed, local.index, rank.has_global_seed ? 1U : 0U, global.seed, global.index};
  return tensor(fields.data(), int64, {field_count});
}

void set_rng_state(const Tensor& state) {
  const bool fits = state.dtype() == int64 && state.shape() == Shape{field_count};
  const std::vector<int64_t> values = fits ? state.full_tensor().to_vector<int64_t>() : std::vector<int64_t>();
  const std::vector<uint64_t> fields(values.begin(), values.end());
  detail::require<ValueError>(
      fits && fields[tag] == kTag,
      "set_rng_state: this {} tensor of shape {} is not from get_rng_state; PyTorch's generator "
      "is another, so its state cannot be used",
      state.dtype(), state.shape());
  detail::RankContext& rank = detail::rank_context();
  rank.generator.seed(fields[seed]);  // So that ranks spawned later inherit it.
  rank.generator.seek({fields[seed], fields[index]});
  rank.global_generator.seek({fields[global_seed], fields[global_index]});
  rank.has_global_seed = fields[has_global_seed] != 0;
}

}  // namespace oneflow
