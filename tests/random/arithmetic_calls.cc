// Elementwise ops, reductions and matrix products.
#include <algorithm>
#include <cmath>
#include <numeric>

#include "random/program.h"

namespace oneflow::testing {
namespace {

using Values = std::vector<double>;

Call unary(const char* name, Tensor (*call)(const Tensor&), double (*value)(double)) {
  return {name, [=](Program& p) {
            const Array x = p.any();
            p.expect(call(x), x.sizes, [&](const Shape& at) { return value(x.at(at)); });
          }};
}

Call binary(const char* name, Tensor (*call)(Operand, Operand), double (*value)(double, double)) {
  return {name, [=](Program& p) {
            Array a = p.any();
            Array b = p.array(p.broadcastable(a.sizes));
            if (p.flag()) std::swap(a, b);
            const Tensor y = call(a, b);
            p.expect(y, broadcast(a.sizes, b.sizes), [&](const Shape& at) { return value(a.at(at), b.at(at)); });
          }};
}

Values line(const Array& x, const Shape& at, int64_t dim) {
  Values values(x.sizes[wrapped(dim, x.dim())]);
  for (size_t i = 0; i < values.size(); ++i) values[i] = x.at(with(at, dim, static_cast<int64_t>(i)));
  return values;
}

double total(const Values& values) { return std::accumulate(values.begin(), values.end(), 0.0); }
double average(const Values& values) { return total(values) / static_cast<double>(values.size()); }

double variance(Values values) {
  const double mean = average(values);
  for (double& value : values) value = (value - mean) * (value - mean);
  return average(values);
}

Call reduction(const char* name, Tensor (*call)(const Tensor&, const Dims&, bool), double (*value)(const Values&)) {
  return {name, [=](Program& p) {
            const Array x = p.any(1);
            const int64_t dim = p.dim(x);
            const bool keepdim = p.flag();
            const Tensor y = call(x, dim, keepdim);
            const int64_t along = wrapped(dim, x.dim());
            Shape shape = with(x.sizes, dim, 1);
            if (!keepdim) shape.erase(along);
            p.expect(y, shape, [&](Shape at) {
              if (!keepdim) at.insert(along, 0);
              return value(line(x, at, dim));
            });
          }};
}

/// `value` gives an element of the result from its line of the input, and its place in that.
Call scan(const char* name, Tensor (*call)(const Tensor&, int64_t), double (*value)(Values, int64_t)) {
  return {name, [=](Program& p) {
            const Array x = p.any(1);
            const int64_t dim = p.dim(x);
            p.expect(call(x, dim), x.sizes, [&](const Shape& at) { return value(line(x, at, dim), at[dim]); });
          }};
}

double log_share(Values values, int64_t i) {
  const double own = values[i];
  for (double& value : values) value = std::exp(value - own);
  return -std::log(total(values));
}

void add_in_place(Program& p) {
  const Array source = p.any();
  const Array b = p.array(p.broadcastable(source.sizes));
  const Tensor target = source.clone();
  try {
    target.add_(b);
  } catch (const Error&) {
    must(target.to_vector<double>() == source.values);
    throw;
  }
  p.expect(target, broadcast(source.sizes, b.sizes), [&](const Shape& at) { return source.at(at) + b.at(at); });
}

void choose(Program& p) {
  const Array a = p.any();
  const Array b = p.array(p.broadcastable(a.sizes));
  const Array mask(p.array(p.broadcastable(a.sizes)) > 0);
  const Tensor y = where(mask, a, b);
  p.expect(y, broadcast(mask.sizes, broadcast(a.sizes, b.sizes)),
           [&](const Shape& at) { return mask.at(at) != 0 ? a.at(at) : b.at(at); });
}

void largest(Program& p) {
  const Array x = p.any(1);
  const int64_t dim = p.dim(x);
  const int64_t count = p.integer(0, 2);
  const Tensor y = topk(x, count, dim).values;
  p.expect(y, with(x.sizes, dim, count), [&](const Shape& at) {
    Values values = line(x, at, dim);
    std::ranges::sort(values, std::greater());
    return values.at(at[dim]);
  });
}

void multiply(Program& p) {
  const Array a = p.any(2);
  const Shape batch = std::vector(a.sizes.begin(), a.sizes.end() - 2);
  Shape shape = p.broadcastable(batch);
  shape.push_back(a.sizes[-1]);
  shape.push_back(p.between(0, 20));
  const Array b = p.array(shape);
  if (b.dim() < 2) return;
  const Tensor y = p.flag() ? matmul(a, b) : einsum("...ik,...kj->...ij", {a, b});
  const int64_t depth = broadcast({a.sizes[-1]}, {b.sizes[-2]})[0];
  p.expect(y, broadcast(with(a.sizes, -1, 1), with(b.sizes, -2, 1)), [&](const Shape& at) {
    return sum_over({depth}, [&](const Shape& k) { return a.at(with(at, -1, k[0])) * b.at(with(at, -2, k[0])); });
  });
}

}  // namespace

std::vector<Call> arithmetic_calls() {
  return {
      unary("neg", neg, [](double x) { return -x; }),
      unary("abs", abs, std::abs),
      unary("round", round, std::nearbyint),
      unary("exp", exp, std::exp),
      unary("log", log, std::log),
      unary("sqrt", sqrt, std::sqrt),
      unary("tanh", tanh, std::tanh),
      unary("relu", relu, [](double x) { return std::max(x, 0.0); }),
      unary("silu", silu, [](double x) { return x / (1 + std::exp(-x)); }),
      binary(
          "sub", [](Operand a, Operand b) { return a - b; }, [](double a, double b) { return a - b; }),
      binary("mul", mul, [](double a, double b) { return a * b; }),
      binary("div", div, [](double a, double b) { return a / b; }),
      binary("floor_divide", floor_divide, [](double a, double b) { return std::floor(a / b); }),
      binary("fmod", fmod, std::fmod),
      binary("maximum", maximum, std::fmax),
      binary("lt", lt, [](double a, double b) -> double { return a < b; }),
      binary("logical_xor", logical_xor, [](double a, double b) -> double { return (a != 0) != (b != 0); }),
      {"add_", add_in_place},
      {"where", choose},
      reduction("sum", sum, total),
      reduction("mean", mean, average),
      reduction("amin", amin, [](const Values& x) { return must(!x.empty()), std::ranges::min(x); }),
      reduction("all", all, [](const Values& x) -> double { return std::ranges::count(x, 0) == 0; }),
      reduction(
          "var", [](const Tensor& x, const Dims& dims, bool keepdim) { return var(x, dims, {0, keepdim}); },
          [](const Values& x) { return variance(x); }),
      reduction(
          "argmax", [](const Tensor& x, const Dims& dims, bool keepdim) { return argmax(x, dims[0], keepdim); },
          [](const Values& x) { return static_cast<double>(std::ranges::max_element(x) - x.begin()); }),
      scan("cumsum", cumsum, [](Values x, int64_t i) { return x.resize(i + 1), total(x); }),
      scan("log_softmax", log_softmax, log_share),
      scan("softmax", softmax, [](Values x, int64_t i) { return std::exp(log_share(std::move(x), i)); }),
      scan(
          "sort", [](const Tensor& x, int64_t dim) { return sort(x, dim).values; },
          [](Values x, int64_t i) { return std::ranges::sort(x), x[i]; }),
      {"topk", largest},
      {"matmul", multiply},
  };
}

}  // namespace oneflow::testing
