#pragma once

#include <cstdint>

#include "oneflow/api/data/random.h"
#include "oneflow/functional/tensor.h"

namespace oneflow::data {

/// Local CPU tensors. The target may be undefined.
struct Sample {
  Tensor input;
  Tensor target = {};
};

/// Numbered samples of one shape and dtype. A loader calls it from several threads at once.
class ONEFLOW_API Dataset {
 public:
  Dataset() = default;
  Dataset(const Dataset&) = default;
  Dataset& operator=(const Dataset&) = default;
  Dataset(Dataset&&) = default;
  Dataset& operator=(Dataset&&) = default;
  virtual ~Dataset() = default;

  virtual int64_t size() const = 0;  ///< The number of samples.
  /// Take all randomness from `random`, and runs repeat. Throw IoError for a sample that cannot be read.
  virtual Sample get(int64_t index, Random& random) const = 0;
  /// Writes what get() gives into `slot`, a row of a batch. Override it to save the copy.
  virtual void get_into(int64_t index, Random& random, const Sample& slot) const;

 protected:
  /// Throws IndexError unless there is such a sample.
  void require_index(int64_t index) const;
  /// Throws ShapeError or DTypeError unless they are alike.
  static void copy_into(const Sample& slot, const Sample& sample);
};

/// The rows of tensors in memory.
class ONEFLOW_API TensorDataset : public Dataset {
 public:
  /// Throws ShapeError unless they have equally many rows, and DeviceError unless they are local and on the CPU.
  explicit TensorDataset(const Tensor& inputs, const Tensor& targets = {});

  int64_t size() const override { return inputs_.size(0); }
  Sample get(int64_t index, Random& random) const override;

 private:
  Tensor inputs_;
  Tensor targets_;
};

}  // namespace oneflow::data
