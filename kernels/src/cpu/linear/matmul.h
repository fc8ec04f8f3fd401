#pragma once

#include "oneflow/core/internal/local_tensor.h"

// Products of (B, M, K) and (B, K, N) with any strides, into a contiguous `out`.

namespace oneflow::detail::cpu {

/// Whether the CPU has instructions for that, and may use them. Without them, widening to float32 is faster.
bool onednn_multiplies_bfloat16();
/// The same for Intel's matrix unit.
bool onednn_has_amx();

/// For float32, and for bfloat16 on such a CPU.
void onednn_matmul(const LocalTensor& a, const LocalTensor& b, const LocalTensor& out);

/// For float64 and integers, which oneDNN lacks. Integers wrap.
void plain_matmul(const LocalTensor& a, const LocalTensor& b, const LocalTensor& out);

}  // namespace oneflow::detail::cpu
