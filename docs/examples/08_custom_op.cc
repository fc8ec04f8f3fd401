// A differentiable op with a loop of its own, built outside the library: snake(x, a) = x + sin(a x)^2 / a.
#include <oneflow/oneflow.h>

#include <cmath>
#include <iostream>

namespace flow = oneflow;
using flow::Tensor;

namespace {

class Snake : public flow::autograd::Function {
 public:
  explicit Snake(float frequency) : frequency_(frequency) {}
  std::string name() const override { return "snake"; }

  std::vector<Tensor> forward(const std::vector<Tensor>& inputs) override {
    save_for_backward(inputs);
    const Tensor x = inputs[0].to(flow::Device()).contiguous();
    const Tensor y = flow::empty(x.shape());
    const float* from = x.data_ptr<float>();  // Throws DTypeError for any other type.
    float* to = y.data_ptr<float>();
    for (int64_t i = 0, count = x.numel(); i < count; ++i) {
      const float wave = std::sin(frequency_ * from[i]);
      to[i] = from[i] + wave * wave / frequency_;
    }
    return {y.to(inputs[0].device())};
  }

  std::vector<Tensor> backward(const std::vector<Tensor>& output_grads) override {
    return {output_grads[0] * (1 + flow::sin(2 * frequency_ * saved_tensors()[0]))};
  }

 private:
  float frequency_;
};

Tensor snake(const Tensor& x, float frequency) {
  if (!x.is_global()) return flow::autograd::apply(Snake(frequency), {x})[0];
  // It is elementwise and not linear: any split will do, but a partial sum must be added up first.
  flow::SbpList sbp = x.sbp();
  for (int axis = 0; axis < sbp.size(); ++axis) {
    if (sbp[axis].is_partial_sum()) sbp[axis] = flow::sbp::broadcast;
  }
  return snake(x.to_global(sbp).to_local(), frequency).to_global(x.placement(), sbp);
}

/// Whether the op and its gradient are those of the formula.
bool agrees(const Tensor& values) {
  const Tensor x = values.detach().requires_grad_();
  const Tensor same = values.detach().requires_grad_();
  const Tensor y = snake(x, 3);
  const Tensor expected = same + flow::square(flow::sin(3 * same)) / 3;
  flow::sum(y).backward();
  flow::sum(expected).backward();
  return flow::allclose(y, expected, {.atol = 1e-5}) && flow::allclose(x.grad(), same.grad(), {.atol = 1e-5});
}

}  // namespace

int main() {
  flow::spawn(2, [](int rank) {
    const Tensor local = flow::randn({5, 3});
    if (!agrees(local) || !agrees(flow::distribute(local, flow::Placement::all(), flow::sbp::split(0)))) {
      throw flow::RuntimeError("snake differs from its formula");
    }
    if (rank == 0) std::cout << snake(flow::tensor({-1.0, 0.0, 1.0}), 3) << '\n';
  });
}
