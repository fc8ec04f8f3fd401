#pragma once

#include <oneflow/oneflow.h>

#include <functional>
#include <string>
#include <vector>

#include "support/dice.h"

// A random program makes calls whose operands are new, or the results of earlier ones. Each call must throw an Error or
// agree with its definition in float64. Definitions throw std::logic_error for arguments that should have been refused.

namespace oneflow::testing {

/// A tensor with a copy of its values.
struct Array : Tensor {
  explicit Array(const Tensor& x) : Tensor(x), sizes(x.shape()), values(x.to_vector<double>()) {}

  /// The element at `position` of a shape that this one broadcasts to.
  double at(const Shape& position) const;

  Shape sizes;
  std::vector<double> values;
};

/// Gives the element at a position.
using Definition = std::function<double(Shape)>;

class Program : public Dice {
 public:
  explicit Program(uint64_t seed) : Dice(seed) {}

  /// Picks the dtype that most operands of the next call have.
  void begin_call();
  /// The operands and arguments of this call so far.
  const std::string& log() const { return log_; }

  // Now and then each of these gives something else than it is asked for.
  int64_t integer(int64_t low, int64_t high);
  int64_t dim(const Tensor& x) { return integer(-x.dim(), x.dim() - 1); }
  Array array(Shape shape);
  Array indices(const Shape& shape, int64_t limit);

  bool flag();
  Shape shape(int64_t dims);
  /// Often an earlier result.
  Array any(int64_t least_dims = 0);
  /// `shape` without some leading dims, and with some sizes of 1.
  Shape broadcastable(const Shape& shape);

  /// Checks `result`, runs backward from it, and keeps it for later calls.
  void expect(const Tensor& result, const Shape& shape, const Definition& definition);

 private:
  DType any_dtype();
  Array laid_out(const Shape& shape, DType dtype, const std::function<double()>& value);
  Array noted(const Array& operand);

  DType dtype_ = float32;
  double epsilon_ = 0;
  std::string log_;
  std::vector<Array> results_;
};

struct Call {
  std::string name;
  std::function<void(Program&)> make;
};

std::vector<Call> arithmetic_calls();
std::vector<Call> arranging_calls();
std::vector<Call> layer_calls();

// For definitions.

void must(bool holds);
/// A position from the start, given one that may count from the end.
int64_t wrapped(int64_t position, int64_t count);
Shape with(Shape shape, int64_t dim, int64_t value);
Shape broadcast(const Shape& a, const Shape& b);
void for_each_position(const Shape& shape, const std::function<void(const Shape&)>& visit);
double sum_over(const Shape& shape, const Definition& term);

}  // namespace oneflow::testing
