#include "oneflow/api/data/dataset.h"

#include "oneflow/core/internal/check.h"

namespace oneflow::data {
namespace {

using detail::require;

void copy_part(std::string_view what, const Tensor& slot, const Tensor& part) {
  require<ShapeError>(slot.defined() == part.defined(), "some samples have no {}", what);
  if (!slot.defined()) return;
  require<ShapeError>(part.shape() == slot.shape(), "its {} has shape {}, but others in the batch have {}", what,
                      part.shape(), slot.shape());
  require<DTypeError>(part.dtype() == slot.dtype(), "its {} is {}, but others in the batch are {}", what, part.dtype(),
                      slot.dtype());
  slot.copy_(part);
}

}  // namespace

void Dataset::get_into(int64_t index, Random& random, const Sample& slot) const { copy_into(slot, get(index, random)); }

void Dataset::require_index(int64_t index) const {
  require<IndexError>(index >= 0 && index < size(), "there is no sample {} among {}", index, size());
}

void Dataset::copy_into(const Sample& slot, const Sample& sample) {
  copy_part("input", slot.input, sample.input);
  copy_part("target", slot.target, sample.target);
}

TensorDataset::TensorDataset(const Tensor& inputs, const Tensor& targets)
    : inputs_(inputs.detach()), targets_(targets.defined() ? targets.detach() : targets) {
  for (const Tensor& rows : {inputs_, targets.defined() ? targets_ : inputs_}) {
    require<ShapeError>(rows.dim() > 0, "TensorDataset: a 0-dim tensor has no rows");
    require<ShapeError>(rows.size(0) == inputs.size(0), "TensorDataset: there are {} inputs, but {} targets",
                        inputs.size(0), rows.size(0));
    require<DeviceError>(!rows.is_global() && rows.device().is_cpu(), "TensorDataset: expected local CPU tensors");
  }
}

Sample TensorDataset::get(int64_t index, Random& /*random*/) const {
  require_index(index);
  return {inputs_[index], targets_.defined() ? targets_[index] : Tensor()};
}

}  // namespace oneflow::data
