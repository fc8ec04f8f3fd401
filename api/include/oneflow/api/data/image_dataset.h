#pragma once

#include <functional>
#include <string>
#include <variant>

#include "oneflow/api/data/augment.h"
#include "oneflow/api/data/dataset.h"

namespace oneflow::detail {
struct Pixels;
struct Window;
}  // namespace oneflow::detail

namespace oneflow::data {

/// How an image becomes an input: by preprocess, by augment, or by a function. The first two write straight into the
/// batch, and augment decodes only the part of a JPEG that it keeps.
using Transform = std::variant<PreprocessOptions, AugmentOptions, std::function<Tensor(const Tensor& image, Random&)>>;

/// What datasets of labelled images share. A target is an int64 number.
class ONEFLOW_API ImageDataset : public Dataset {
 public:
  Sample get(int64_t index, Random& random) const override;
  void get_into(int64_t index, Random& random, const Sample& slot) const override;

  virtual int64_t label(int64_t index) const = 0;  ///< The target, without reading the image.

 protected:
  /// Throws ValueError for an option out of range.
  explicit ImageDataset(Transform transform);

 private:
  /// The part of an image that `choose` picks; all of it if that is empty.
  virtual detail::Pixels read(int64_t index, const std::function<detail::Window(Size2d)>& choose) const = 0;
  /// Says in an error which image it was.
  virtual std::string describe(int64_t index) const = 0;

  void write_input(int64_t index, Random& random, const Tensor& input) const;

  Transform transform_;
};

}  // namespace oneflow::data
