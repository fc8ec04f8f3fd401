#pragma once

#include "oneflow/kernels/activation.h"
#include "oneflow/kernels/elementwise.h"
#include "oneflow/kernels/index.h"
#include "oneflow/kernels/linear.h"
#include "oneflow/kernels/norm.h"
#include "oneflow/kernels/optim.h"
#include "oneflow/kernels/pool.h"
#include "oneflow/kernels/random.h"
#include "oneflow/kernels/reduce.h"
#include "oneflow/kernels/resample.h"
#include "oneflow/kernels/row_norm.h"
#include "oneflow/kernels/sequence.h"
#include "oneflow/kernels/softmax.h"

namespace oneflow::detail {

/// What a back end implements. Functors have checked the arguments and allocated the outputs, so a kernel throws only
/// for a bad value in the data or for want of memory, and then before it has changed an operand. A GPU's
/// kernels throw for a bad value at the next read.
struct Kernels {
  ActivationKernels activation;
  ElementwiseKernels elementwise;
  IndexKernels index;
  LinearKernels linear;
  NormKernels norm;
  OptimKernels optim;
  PoolKernels pool;
  RandomKernels random;
  ReduceKernels reduce;
  ResampleKernels resample;
  RowNormKernels row_norm;
  SequenceKernels sequence;
  SoftmaxKernels softmax;
};

/// Throws DeviceError for a device that cannot be used.
ONEFLOW_API const Kernels& kernels_for(Device device);

}  // namespace oneflow::detail
