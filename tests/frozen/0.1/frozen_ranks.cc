#include <oneflow/oneflow.h>

#include <iostream>
#include <stdexcept>

namespace flow = oneflow;
namespace sbp = oneflow::sbp;
namespace dist = oneflow::distributed;
using flow::Tensor;

static void check(bool holds, const char* what) {
  if (!holds) throw std::logic_error(what);
}

int main() try {
  flow::spawn(2, [](int rank) {
    check(dist::get_rank() == rank && dist::get_world_size() == 2, "ranks");
    const Tensor mean = flow::full({3}, rank + 1.0);
    dist::all_reduce(mean, dist::ReduceOp::avg);
    check(mean.to_vector<float>() == std::vector<float>{1.5, 1.5, 1.5}, "all_reduce");

    const flow::Placement both("cpu", {0, 1});
    const Tensor a = flow::ones({2, 5}, {.placement = both, .sbp = sbp::split(1), .requires_grad = true});
    const Tensor b = flow::distribute(flow::full({5, 3}, 2.0), both, sbp::split(0));
    const Tensor c = flow::matmul(a, b);
    check(c.sbp()[0] == sbp::partial_sum, "the signature");
    const Tensor on_one = c.to_global(flow::Placement("cpu", {1}), sbp::broadcast);
    check(rank == 0 || on_one[0][0].item<float>() == 10, "n to 1");
    flow::sum(on_one).backward();
    check(flow::equal(a.grad().full_tensor(), flow::full({2, 5}, 6.0)), "the gradient");

    flow::nn::DistributedDataParallel model(flow::nn::Linear(1, 1, {.bias = false}));
    flow::nn::init::ones_(model.module.weight);
    flow::optim::SGD optimizer(model.parameters(), {.lr = 0.5});
    flow::sum(model(flow::full({1, 1}, 2.0 * rank))).backward();
    optimizer.step();
    check(model.module.weight.item<float>() == 0.5, "data parallelism");
  });
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
