#pragma once

#include <cmath>

#include "oneflow/kernels/elementwise.h"
#include "oneflow/kernels/scalar/arithmetic.h"

namespace oneflow::detail::scalar {

/// The maths of a binary op, for both devices. The constraints on `of` say which types it takes.
template <BinaryOp>
struct Binary;

/// a + alpha * b, which also serves sub.
template <class T>
ONEFLOW_HOST_DEVICE T add_scaled(T a, T b, T alpha) {
  return plus(a, times(alpha, b));
}

#define ONEFLOW_SIMPLE_BINARY(op, constraint, result)                \
  template <>                                                        \
  struct Binary<BinaryOp::op> {                                      \
    template <constraint T> /* NOLINT(bugprone-macro-parentheses) */ \
    ONEFLOW_HOST_DEVICE static auto of(T a, T b) {                   \
      return result;                                                 \
    }                                                                \
  }

ONEFLOW_SIMPLE_BINARY(add, class, plus(a, b));
ONEFLOW_SIMPLE_BINARY(sub, Number, plus(a, negated(b)));
ONEFLOW_SIMPLE_BINARY(mul, class, times(a, b));
ONEFLOW_SIMPLE_BINARY(div, Floating, a / b);
ONEFLOW_SIMPLE_BINARY(maximum, class, (a > b || is_nan(a)) ? a : b);
ONEFLOW_SIMPLE_BINARY(minimum, class, (a < b || is_nan(a)) ? a : b);
ONEFLOW_SIMPLE_BINARY(atan2, Floating, std::atan2(a, b));
ONEFLOW_SIMPLE_BINARY(eq, class, a == b);
ONEFLOW_SIMPLE_BINARY(ne, class, a != b);
ONEFLOW_SIMPLE_BINARY(lt, class, a < b);
ONEFLOW_SIMPLE_BINARY(le, class, a <= b);
ONEFLOW_SIMPLE_BINARY(gt, class, a > b);
ONEFLOW_SIMPLE_BINARY(ge, class, a >= b);
ONEFLOW_SIMPLE_BINARY(logical_and, Boolean, static_cast<T>(a& b));
ONEFLOW_SIMPLE_BINARY(logical_or, Boolean, static_cast<T>(a | b));
ONEFLOW_SIMPLE_BINARY(logical_xor, Boolean, a != b);
ONEFLOW_SIMPLE_BINARY(bitwise_and, Integral, static_cast<T>(a& b));
ONEFLOW_SIMPLE_BINARY(bitwise_or, Integral, static_cast<T>(a | b));
ONEFLOW_SIMPLE_BINARY(bitwise_xor, Integral, static_cast<T>(a ^ b));
ONEFLOW_SIMPLE_BINARY(relu_grad, Floating, b <= 0 ? T{0} : a);

#undef ONEFLOW_SIMPLE_BINARY

/// Kernels report an integer divisor of 0 apart. The lowest integer over -1 would trap too, so -1 is answered here.
template <>
struct Binary<BinaryOp::fmod> {
  template <Number T>
  ONEFLOW_HOST_DEVICE static T of(T a, T b) {
    if constexpr (Floating<T>) {
      return std::fmod(a, b);
    } else {
      return b == 0 || (is_negative(b) && negated(b) == 1) ? T{0} : static_cast<T>(a % b);
    }
  }
  /// In this and the next two ops, the result for a divisor other than 0, given what fmod leaves.
  template <Number T>
  ONEFLOW_HOST_DEVICE static T from_rest(T /*a*/, T /*b*/, T rest) {
    return rest;
  }
};

/// Whether truncating division left `rest` on the other side of zero than flooring division would.
template <class T>
ONEFLOW_HOST_DEVICE bool truncated_upward(T rest, T divisor) {
  return is_negative(divisor) ? rest > 0 : is_negative(rest);
}

template <>
struct Binary<BinaryOp::remainder> {
  template <Number T>
  ONEFLOW_HOST_DEVICE static T of(T a, T b) {
    return from_rest(a, b, Binary<BinaryOp::fmod>::of(a, b));
  }
  template <Number T>
  ONEFLOW_HOST_DEVICE static T from_rest(T /*a*/, T b, T rest) {
    return truncated_upward(rest, b) ? plus(rest, b) : rest;
  }
};

template <>
struct Binary<BinaryOp::floor_divide> {
  template <Integer T>
  ONEFLOW_HOST_DEVICE static T of(T a, T b) {
    if (b == 0) return 0;
    if (is_negative(b) && negated(b) == 1) return negated(a);
    return static_cast<T>(a / b - (truncated_upward(static_cast<T>(a % b), b) ? 1 : 0));
  }

  // floor(a / b) can be one too high when the division rounds up, so the exact remainder is taken off first.
  template <Floating T>
  ONEFLOW_HOST_DEVICE static T of(T a, T b) {
    return b == 0 ? a / b : from_rest(a, b, std::fmod(a, b));
  }
  template <Floating T>
  ONEFLOW_HOST_DEVICE static T from_rest(T a, T b, T rest) {
    const T quotient = (a - rest) / b - (truncated_upward(rest, b) ? 1 : 0);
    const T below = std::floor(quotient);
    const T nearest = quotient - below > T{0.5} ? below + 1 : below;
    return quotient == 0 ? std::copysign(T{0}, a / b) : nearest;
  }
};

template <>
struct Binary<BinaryOp::pow> {
  template <Floating T>
  ONEFLOW_HOST_DEVICE static T of(T a, T b) {
    return std::pow(a, b);
  }

  template <Integral T>
  ONEFLOW_HOST_DEVICE static T of(T a, T b) {
    // A negative power truncates to 0, but for bases 1 and -1, where the loop below gives the right sign.
    if (is_negative(b) && a != 1 && !(is_negative(a) && plus(a, T{1}) == 0)) return 0;
    T result = 1;
    for (auto bits = static_cast<Wrapping<T>>(b); bits != 0; bits >>= 1) {
      if ((bits & 1) != 0) result = times(result, a);
      a = times(a, a);
    }
    return result;
  }
};

/// A count that is negative, or no less than the width, shifts every bit out.
template <Integer T>
ONEFLOW_HOST_DEVICE bool shifts_all_out(T count) {
  return static_cast<Wrapping<T>>(count) >= 8 * sizeof(T);
}

template <>
struct Binary<BinaryOp::bitwise_left_shift> {
  template <Integer T>
  ONEFLOW_HOST_DEVICE static T of(T a, T b) {
    return shifts_all_out(b) ? T{0} : static_cast<T>(static_cast<Wrapping<T>>(a) << b);
  }
};

template <>
struct Binary<BinaryOp::bitwise_right_shift> {
  template <Integer T>
  ONEFLOW_HOST_DEVICE static T of(T a, T b) {
    return static_cast<T>(shifts_all_out(b) ? -static_cast<int>(is_negative(a)) : a >> b);
  }
};

}  // namespace oneflow::detail::scalar
