// Views, and ops that move elements.
#include <algorithm>

#include "random/program.h"

namespace oneflow::testing {
namespace {

using Wide = __int128_t;

int64_t flat_position(const Shape& at, const Shape& shape) {
  int64_t flat = 0;
  for (int dim = 0; dim < shape.size(); ++dim) flat = flat * shape[dim] + at[dim];
  return flat;
}

int64_t index_at(const Array& index, const Shape& at, int64_t limit) {
  const auto position = static_cast<int64_t>(index.at(at));
  must(position >= 0 && position < limit);
  return position;
}

int64_t size_of(const Array& x, int64_t dim) { return x.sizes[wrapped(dim, x.dim())]; }

void reshape(Program& p) {
  const Array x = p.any(1);
  const Shape asked = {p.integer(1, 2), -1, p.integer(1, 2)};
  const Tensor y = p.flag() ? x.view(asked) : x.reshape(asked);
  const Shape shape = with(asked, 1, x.numel() / asked[0] / asked[2]);
  must(y.numel() == x.numel());
  p.expect(y, shape, [&](const Shape& at) { return x.values.at(flat_position(at, shape)); });
}

void transpose(Program& p) {
  const Array x = p.any(1);
  const Shape dims = {p.dim(x), p.dim(x)};
  const Tensor y = x.transpose(dims[0], dims[1]);
  const auto swapped = [&](Shape at) {
    std::swap(at[wrapped(dims[0], x.dim())], at[wrapped(dims[1], x.dim())]);
    return at;
  };
  p.expect(y, swapped(x.sizes), [&](const Shape& at) { return x.at(swapped(at)); });
}

void expand(Program& p) {
  const Array x = p.any(1);
  Shape shape = x.sizes;
  shape.insert(0, p.integer(0, 3));
  if (shape[-1] == 1) shape[-1] = p.integer(0, 3);
  const Tensor y = x.expand(shape);
  if (shape[-1] == -1) shape[-1] = 1;
  p.expect(y, shape, [&](const Shape& at) { return x.at(at); });
}

void slice(Program& p) {
  const Array x = p.any(1);
  const int64_t dim = p.dim(x);
  const Slice range = {p.integer(-4, 2), p.integer(-1, 6), p.integer(1, 3)};
  const Tensor y = x.slice(dim, range);
  const int64_t size = size_of(x, dim);
  const auto bound = [&](int64_t at) { return std::clamp<int64_t>(at < 0 ? at + size : at, 0, size); };
  const int64_t start = bound(range.start.value_or(0));
  const int64_t span = bound(range.stop.value_or(size)) - start;
  must(range.step > 0);
  p.expect(y, with(x.sizes, dim, span > 0 ? (span - 1) / range.step + 1 : 0),
           [&](const Shape& at) { return x.at(with(at, dim, start + at[dim] * range.step)); });
}

void narrow(Program& p) {
  const Array x = p.any(1);
  const auto [dim, start, length] = std::array{p.dim(x), p.integer(-2, 1), p.integer(0, 2)};
  const Tensor y = x.narrow(dim, start, length);
  const int64_t first = start < 0 ? start + size_of(x, dim) : start;
  must(first >= 0 && Wide{first} + length <= size_of(x, dim));
  p.expect(y, with(x.sizes, dim, length),
           [&, dim = dim](const Shape& at) { return x.at(with(at, dim, first + at[dim])); });
}

void cut(Program& p) {
  const Array x = p.any(1);
  const int64_t dim = p.dim(x);
  const int64_t amount = p.integer(1, 4);
  const bool by_count = p.flag();
  const Tensor joined = cat(by_count ? chunk(x, amount, dim) : split(x, amount, dim), dim);
  p.expect(joined, x.sizes, [&](const Shape& at) { return x.at(at); });
}

void join(Program& p) {
  const Array a = p.any(1);
  const int64_t along = p.between(0, a.dim() - 1);
  const Array b = p.array(with(a.sizes, along, p.between(0, 3)));
  const int64_t dim = p.integer(along, along);
  if (a.sizes == Shape{0} || b.sizes == Shape{0}) return;  // As in PyTorch, these go with any shape.
  const Tensor y = cat({a, b}, dim);
  must(with(a.sizes, dim, 0) == with(b.sizes, dim, 0));
  const int64_t seam = size_of(a, dim);
  p.expect(y, with(a.sizes, dim, seam + size_of(b, dim)),
           [&](const Shape& at) { return at[dim] < seam ? a.at(at) : b.at(with(at, dim, at[dim] - seam)); });
}

void gather_along(Program& p) {
  const Array x = p.any(1);
  const int64_t along = p.between(0, x.dim() - 1);
  const Array index = p.indices(with(x.sizes, along, p.between(0, 5)), x.sizes[along]);
  const int64_t dim = p.integer(along, along);
  if (index.dim() == 0) return;
  p.expect(gather(x, dim, index), index.sizes,
           [&](const Shape& at) { return x.at(with(at, dim, index_at(index, at, size_of(x, dim)))); });
}

void scatter_along(Program& p) {
  const Array x = p.any(1);
  const int64_t dim = p.between(0, x.dim() - 1);
  const Array index = p.indices(with(x.sizes, dim, p.between(0, 3)), x.sizes[dim]);
  const Array source = p.array(index.sizes);
  if (index.dim() == 0 || source.dim() == 0) return;
  const Tensor y = scatter_add(x, dim, index, source);
  std::vector<double> sums = x.values;
  for_each_position(index.sizes, [&](const Shape& at) {
    sums.at(flat_position(with(at, dim, index_at(index, at, x.sizes[dim])), x.sizes)) += source.at(at);
  });
  p.expect(y, x.sizes, [&](const Shape& at) { return sums[flat_position(at, x.sizes)]; });
}

void select_some(Program& p) {
  const Array x = p.any(1);
  const int64_t dim = p.dim(x);
  const Array index = p.indices(p.shape(1), 2);
  const Tensor y = index_select(x, dim, index);
  p.expect(y, with(x.sizes, dim, index.numel()),
           [&](const Shape& at) { return x.at(with(at, dim, index_at(index, {at[dim]}, size_of(x, dim)))); });
}

void roll_along(Program& p) {
  const Array x = p.any(1);
  const int64_t dim = p.dim(x);
  const int64_t shift = p.integer(-9, 9);
  p.expect(roll(x, shift, dim), x.sizes, [&](const Shape& at) {
    const int64_t size = size_of(x, dim);
    return x.at(with(at, dim, (at[dim] - shift % size + size) % size));
  });
}

void pad_last(Program& p) {
  const Array x = p.any(1);
  const std::vector<int64_t> amounts = {p.integer(-1, 3), p.integer(-1, 3)};
  const auto mode = static_cast<PadMode>(p.between(0, 3));
  const Tensor y = pad(x, amounts, {mode, mode == PadMode::constant ? 1 : 0});
  const int64_t size = x.sizes[-1];
  p.expect(y, with(x.sizes, -1, static_cast<int64_t>(Wide{size} + amounts[0] + amounts[1])), [&](const Shape& at) {
    const int64_t from = at[-1] - amounts[0];
    if (from >= 0 && from < size) return x.at(with(at, -1, from));
    if (mode == PadMode::constant) return 1.0;
    if (mode == PadMode::reflect) return x.at(with(at, -1, from < 0 ? -from : 2 * (size - 1) - from));
    return x.at(with(at, -1, mode == PadMode::circular ? (from + size) % size : from < 0 ? 0 : size - 1));
  });
}

void triangle(Program& p) {
  const Array x = p.any(1);
  const int64_t diagonal = p.integer(-3, 3);
  const bool is_lower = p.flag();
  p.expect(is_lower ? tril(x, diagonal) : triu(x, diagonal), x.sizes, [&](const Shape& at) {
    must(at.size() >= 2);
    return (is_lower ? at[-1] - at[-2] <= diagonal : at[-1] - at[-2] >= diagonal) ? x.at(at) : 0;
  });
}

void count_up(Program& p) {
  const std::array bounds = {p.integer(-3, 3), p.integer(3, 20), p.integer(1, 3)};
  const Tensor y = arange(bounds[0], bounds[1], bounds[2]);
  const Wide step = bounds[2];
  must(step != 0);
  const Wide count = (Wide{bounds[1]} - bounds[0] + step + (step > 0 ? -1 : 1)) / step;
  p.expect(y, {static_cast<int64_t>(count)},
           [&](const Shape& at) { return static_cast<double>(bounds[0] + at[0] * step); });
}

void fill(Program& p) {
  const Shape shape = {p.integer(0, 3), p.integer(0, 3), p.integer(0, 3)};
  p.expect(full(shape, 2.0), shape, [](const Shape&) { return 2; });
}

}  // namespace

std::vector<Call> arranging_calls() {
  return {{"reshape", reshape},
          {"transpose", transpose},
          {"expand", expand},
          {"slice", slice},
          {"narrow", narrow},
          {"split", cut},
          {"cat", join},
          {"gather", gather_along},
          {"scatter_add", scatter_along},
          {"index_select", select_some},
          {"roll", roll_along},
          {"pad", pad_last},
          {"tril", triangle},
          {"arange", count_up},
          {"full", fill}};
}

}  // namespace oneflow::testing
