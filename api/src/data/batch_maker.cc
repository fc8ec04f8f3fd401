#include "data/batch_maker.h"

#include <algorithm>

#include "oneflow/core/internal/check.h"
#include "oneflow/functional/autocast.h"
#include "oneflow/functional/autograd.h"
#include "oneflow/functional/internal/tensor_impl.h"
#include "oneflow/kernels/scalar/distributions.h"
#include "oneflow/kernels/transfer.h"

namespace oneflow::detail {
namespace {

using data::Batch;
using data::Sample;

int64_t samples_per_step(const data::DataLoaderOptions& options) {
  return options.batch_size * options.world_size.value_or(1);
}

// The ranks share each step's samples as a split does.
std::vector<int64_t> indices_of(const BatchMaker& maker, int64_t number) {
  const auto& [dataset, options, epoch] = maker;
  const int64_t rank = options.rank.value_or(0);
  const int64_t ranks = options.world_size.value_or(1);
  const int64_t start = number * samples_per_step(options);
  const int64_t count = std::min(samples_per_step(options), dataset->size() - start);
  int64_t position = start + rank * (count / ranks) + std::min(rank, count % ranks);
  std::vector<int64_t> indices(count / ranks + (rank < count % ranks ? 1 : 0));
  const scalar::Permutation shuffled(dataset->size());
  const RandomDraw order = {options.seed, ~uint64_t{epoch}};
  for (int64_t& index : indices) {
    index = position++;
    if (options.shuffle) shuffled(order, index, &index);
  }
  return indices;
}

/// Each row has the sample's order of dims in memory, so images make a channels-last batch.
Tensor rows_like(const Tensor& sample, int64_t rows, bool pinned) {
  if (!sample.defined()) return {};
  require<DeviceError>(!sample.is_global() && sample.device().is_cpu(), "expected local CPU tensors");
  require<ShapeError>(sample.dim() < kMaxDims, "its shape {} leaves no dim for the batch", sample.shape());
  Meta meta = Meta::like(meta_of(sample), sample.dtype());
  meta.strides.insert(0, std::max<int64_t>(meta.numel(), 1));
  meta.shape.insert(0, rows);
  return make_tensor(pinned ? empty_pinned(meta) : LocalTensor::empty(meta));
}

void allocate(Batch& batch, const Sample& model, int64_t rows, bool pinned) {
  require<ValueError>(model.input.defined(), "its input is undefined");
  batch.inputs = rows_like(model.input, rows, pinned);
  batch.targets = rows_like(model.target, rows, pinned);
}

Sample row_of(const Batch& batch, int64_t row) {
  return {batch.inputs[row], batch.targets.defined() ? batch.targets[row] : Tensor()};
}

/// Shapes a batch without rows.
Sample any_readable(const BatchMaker& maker) {
  for (int64_t index = 0;; ++index) {
    try {
      data::Random random(maker.options.seed);
      return maker.dataset->get(index, random);
    } catch (IoError& error) {
      if (!maker.options.skip_unreadable) throw;
      if (index + 1 < maker.dataset->size()) continue;
      error.add_context("no sample can be read");
      throw;
    }
  }
}

}  // namespace

int64_t BatchMaker::batch_count() const {
  const int64_t step = samples_per_step(options);
  return dataset->size() / step + (!options.drop_last && dataset->size() % step > 0 ? 1 : 0);
}

Batch BatchMaker::make(int64_t number, const std::stop_token& stop) const {
  const NoGrad no_grad;
  const Autocast as_on_a_worker(float32);
  const std::vector<int64_t> wanted = indices_of(*this, number);
  Batch batch;
  for (const int64_t index : wanted) {
    if (stop.stop_requested()) return batch;
    data::Random random(options.seed, index, epoch);
    try {
      if (batch.inputs.defined()) {
        dataset->get_into(index, random, row_of(batch, batch.size()));
      } else {
        const Sample first = dataset->get(index, random);
        allocate(batch, first, std::ssize(wanted), options.pin_memory);
        batch.inputs[0].copy_(first.input);
        if (first.target.defined()) batch.targets[0].copy_(first.target);
      }
      batch.indices.push_back(index);
    } catch (Error& error) {
      if (!options.skip_unreadable || !dynamic_cast<IoError*>(&error)) {
        error.add_context(fmt::format("sample {}", index));
        throw;
      }
      batch.skipped.push_back({index, error.what()});
    }
  }
  if (!batch.inputs.defined()) allocate(batch, any_readable(*this), 0, options.pin_memory);
  for (Tensor* rows : {&batch.inputs, &batch.targets}) {
    if (rows->defined() && rows->size(0) > batch.size()) *rows = rows->narrow(0, 0, batch.size()).detach();
  }
  return batch;
}

}  // namespace oneflow::detail
