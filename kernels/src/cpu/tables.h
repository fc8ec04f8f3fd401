#pragma once

namespace oneflow::detail {

struct ElementwiseKernels;
struct IndexKernels;
struct LinearKernels;
struct NormKernels;
struct OptimKernels;
struct PoolKernels;
struct RandomKernels;
struct ReduceKernels;
struct SoftmaxKernels;

namespace cpu {

ElementwiseKernels elementwise_kernels();
IndexKernels index_kernels();
LinearKernels linear_kernels();
NormKernels norm_kernels();
OptimKernels optim_kernels();
PoolKernels pool_kernels();
RandomKernels random_kernels();
ReduceKernels reduce_kernels();
SoftmaxKernels softmax_kernels();

}  // namespace cpu
}  // namespace oneflow::detail
