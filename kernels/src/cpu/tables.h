#pragma once

namespace oneflow::detail {

struct ActivationKernels;
struct ElementwiseKernels;
struct IndexKernels;
struct LinearKernels;
struct NormKernels;
struct OptimKernels;
struct PoolKernels;
struct RandomKernels;
struct ReduceKernels;
struct ResampleKernels;
struct RowNormKernels;
struct SequenceKernels;
struct SoftmaxKernels;

namespace cpu {

ActivationKernels activation_kernels();
ElementwiseKernels elementwise_kernels();
IndexKernels index_kernels();
LinearKernels linear_kernels();
NormKernels norm_kernels();
OptimKernels optim_kernels();
PoolKernels pool_kernels();
RandomKernels random_kernels();
ReduceKernels reduce_kernels();
ResampleKernels resample_kernels();
RowNormKernels row_norm_kernels();
SequenceKernels sequence_kernels();
SoftmaxKernels softmax_kernels();

}  // namespace cpu
}  // namespace oneflow::detail
