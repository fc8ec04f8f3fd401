// A library that dlpack_parity.py loads into PyTorch's process.
#include <oneflow/oneflow.h>

/// Zeroes the first row in place, and hands the same memory back transposed.
extern "C" [[gnu::visibility("default")]] DLManagedTensor* zero_and_transpose(DLManagedTensor* given) {
  const oneflow::Tensor x = oneflow::from_dlpack(given);
  x[0].zero_();
  return oneflow::to_dlpack(x.t());
}
