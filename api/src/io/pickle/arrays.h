#pragma once

#include <optional>
#include <unordered_map>

#include "io/listing.h"
#include "io/pickle/value.h"

namespace oneflow::detail::pickle {

/// A tuple of integers. Nothing if there are more than a tensor can have dims.
std::optional<Shape> as_shape(const Value& sizes);

/// Recognizes numpy's arrays and scalars, whose data is inside the pickle. Those of other dtypes than ours, such as a
/// random generator's uint32 array, count as unknown objects. Throws CheckpointError for a malformed one.
class Arrays {
 public:
  /// `source` holds the pickle.
  explicit Arrays(Source source) : source_(std::move(source)) {}

  std::optional<Listed> array(const Value& value);
  std::optional<PlainValue> scalar(const Value& value);

 private:
  Block bytes_of(const Value& value);

  Source source_;
  std::unordered_map<const Value*, Source> decoded_;
};

}  // namespace oneflow::detail::pickle
