#pragma once

#include <cstdint>

#include "oneflow/core/export.h"

namespace oneflow {

// The conversions select between results and never branch, so that loops over them vectorise.

/// An element of a float16 tensor (IEEE binary16). Arithmetic goes through float; rounding is to nearest even.
struct Float16 {
  uint16_t bits;

  Float16() = default;
  ONEFLOW_HOST_DEVICE explicit constexpr Float16(float value) : bits(encode(value)) {}

  ONEFLOW_HOST_DEVICE constexpr operator float() const {
#ifdef __CUDA_ARCH__
    if (!__builtin_is_constant_evaluated()) return decode_on_gpu(bits);
#endif
    const uint32_t magnitude = bits & 0x7FFFU;
    const uint32_t normal = (magnitude << 13) + (magnitude >= 0x7C00U ? 2 * kRebias : kRebias);
    const auto subnormal = __builtin_bit_cast(uint32_t, static_cast<float>(static_cast<int32_t>(magnitude)) * 0x1p-24F);
    return __builtin_bit_cast(float, (magnitude < 0x400U ? subnormal : normal) | ((bits & 0x8000U) << 16));
  }

 private:
  static constexpr uint32_t kRebias = (127U - 15U) << 23;

#ifdef __CUDACC__
  __device__ static float decode_on_gpu(uint16_t half) {
    float value;
    asm("cvt.f32.f16 %0, %1;" : "=f"(value) : "h"(half));
    return value;
  }
  __device__ static uint16_t encode_on_gpu(float value) {
    uint16_t half;
    asm("cvt.rn.f16.f32 %0, %1;" : "=h"(half) : "f"(value));
    return half;
  }
#endif

  ONEFLOW_HOST_DEVICE static constexpr uint16_t encode(float value) {
#ifdef __CUDA_ARCH__
    if (!__builtin_is_constant_evaluated()) return encode_on_gpu(value);
#endif
    const auto word = __builtin_bit_cast(uint32_t, value);
    const uint32_t magnitude = word & 0x7FFFFFFFU;
    const uint32_t normal = (magnitude - kRebias + 0xFFFU + ((magnitude >> 13) & 1U)) >> 13;
    // Floats next to 0.5 are 2^-24 apart, as subnormal halves are, so the addition does the rounding.
    const uint32_t subnormal = __builtin_bit_cast(uint32_t, __builtin_bit_cast(float, magnitude) + 0.5F) - 0x3F000000U;
    const uint32_t finite = magnitude < 0x38800000U ? subnormal : normal;
    const uint32_t special = magnitude > 0x7F800000U ? 0x7E00U : 0x7C00U;
    return static_cast<uint16_t>((magnitude < 0x47800000U ? finite : special) | ((word >> 16) & 0x8000U));
  }
};

/// An element of a bfloat16 tensor: the upper half of a float, rounded to nearest even.
struct BFloat16 {
  uint16_t bits;

  BFloat16() = default;
  ONEFLOW_HOST_DEVICE explicit constexpr BFloat16(float value) : bits(encode(value)) {}

  ONEFLOW_HOST_DEVICE constexpr operator float() const { return __builtin_bit_cast(float, uint32_t{bits} << 16); }

 private:
  ONEFLOW_HOST_DEVICE static constexpr uint16_t encode(float value) {
    const auto word = __builtin_bit_cast(uint32_t, value);
    const uint32_t rounded = (word + 0x7FFFU + ((word >> 16) & 1U)) >> 16;
    return static_cast<uint16_t>((word & 0x7FFFFFFFU) > 0x7F800000U ? 0x7FC0U : rounded);
  }
};

}  // namespace oneflow
