#include <cmath>

#include "dispatch/dispatch.h"
#include "oneflow/functional/autograd.h"
#include "oneflow/functional/binary.h"
#include "oneflow/functional/reduce.h"
#include "oneflow/functional/unary.h"
#include "support/tensors.h"

namespace oneflow::testing {
namespace {

using InPlace = const Tensor& (Tensor::*)(Operand) const;

TEST(BinaryCases, ALeafThatRequiresGradCannotBeChangedInPlace) {
  const std::string message = "a leaf Tensor that requires grad is being used in an in-place operation";
  const Tensor w = leaf({1, 2});
  EXPECT_ERROR(w.add_(1), InplaceError, "add_: " + message);
  EXPECT_ERROR(w.sub_(w), InplaceError, "sub_: " + message);
  for (const InPlace op : {&Tensor::mul_, &Tensor::div_, &Tensor::floor_divide_, &Tensor::remainder_, &Tensor::fmod_,
                           &Tensor::pow_, &Tensor::atan2_, &Tensor::lt_, &Tensor::logical_and_}) {
    EXPECT_ERROR((w.*op)(2), InplaceError, message);
  }
  EXPECT_ERROR(w.zero_(), InplaceError, message);
  EXPECT_ERROR(w.normal_(), InplaceError, message);
  EXPECT_ERROR(w[0].relu_(), InplaceError, "a view of " + message);
  EXPECT_EQ(values(w), (Values{1, 2}));
  const NoGrad no_grad;
  EXPECT_EQ(values(w.mul_(2)), (Values{2, 4}));
}

TEST(BinaryCases, AnInPlaceOperandMustBroadcastToTheTarget) {
  EXPECT_ERROR(ones({2, 3}).add_(ones({2, 4})), ShapeError,
               "shape (2, 4) does not broadcast to the target's shape (2, 3)");
  EXPECT_ERROR(ones({3, 3}).add_(ones({2, 3, 3})), ShapeError,
               "shape (2, 3, 3) does not broadcast to the target's shape (3, 3)");
  EXPECT_ERROR(ones({2, 3}) + ones({2, 4}), ShapeError, "add: cannot broadcast shapes (2, 3) and (2, 4)");
}

TEST(BinaryCases, IntegersRefuseAFloatingAlphaAndBoolsRefuseSubtraction) {
  EXPECT_ERROR(add(arange(2), arange(2), 0.5), DTypeError, "add: alpha is 0.5, but must be an integer for int64");
  EXPECT_ERROR(tensor({true}) - tensor({false}), DTypeError, "sub: not defined for bool and bool");
}

TEST(BinaryCases, DividingIntegersGivesFloats) {
  const Tensor x = tensor({10, 50});
  EXPECT_EQ((x / 20).dtype(), float32);
  EXPECT_EQ(values(x / 20), (Values{0.5, 2.5}));
  EXPECT_ERROR(x.div_(20), DTypeError, "div_: the result type float32 cannot be stored in the int64 target");
  EXPECT_EQ(values(x), (Values{10, 50}));
}

// Devices are compared before any is used, so a tensor that only claims to be on a GPU shows it.
TEST(BinaryCases, OperandsShareADeviceButForHostScalars) {
  const Tensor gpu = detail::make_tensor(
      {detail::Meta::contiguous({2}, float32), detail::Storage::wrap(nullptr, 8, "cuda:1", nullptr)});
  const Tensor cpu = ones({2});
  EXPECT_ERROR(cpu + gpu, DeviceError, "add: the operands are on different devices, cpu and cuda:1");
  EXPECT_ERROR(gpu.mul_(cpu), DeviceError, "mul_: the operands are on different devices, cuda:1 and cpu");
  const Tensor number = ones({});
  EXPECT_EQ(detail::common_device(std::array{&number, &gpu}, true), Device("cuda:1"));
  EXPECT_ERROR(number * gpu, DeviceError, "mul: cannot use cuda:1");
  EXPECT_ERROR(number.add_(gpu), DeviceError, "the target is on cpu but an operand is on cuda:1");
}

TEST(BinaryCases, ANumberOverZeroIsInfinity) {
  EXPECT_EQ(values(1.0 / tensor({0.0, -0.0})), (Values{INFINITY, -INFINITY}));
}

TEST(BinaryCases, AZeroDimTensorDoesNotWidenAVector) {
  const Tensor vector = ones({2}, {.dtype = float16});
  const Tensor single = ones({});
  EXPECT_EQ((vector * single).dtype(), float16);
  EXPECT_EQ((single * vector).dtype(), float16);
  EXPECT_EQ((vector[0] * single).dtype(), float32);
  EXPECT_EQ((single * vector[0]).dtype(), float32);
}

TEST(BinaryCases, IntegerDivisionNeverTraps) {
  for (const auto& [dtype, lowest] : {std::pair<DType, int64_t>{int32, INT32_MIN}, {int64, INT64_MIN}, {int8, -128}}) {
    const Tensor x = full({1}, lowest, {.dtype = dtype});
    EXPECT_EQ(floor_divide(x, -1).item<int64_t>(), lowest);
    EXPECT_EQ(remainder(x, -1).item<int64_t>(), 0);
    EXPECT_EQ(floor_divide(x, full_like(x, -1)).item<int64_t>(), lowest);
    EXPECT_EQ(fmod(x, full_like(x, -1)).item<int64_t>(), 0);
  }
  const Tensor x = tensor({7, 8});
  for (const InPlace op : {&Tensor::floor_divide_, &Tensor::remainder_, &Tensor::fmod_}) {
    EXPECT_ERROR((x.*op)(0), ValueError, "integer division by zero");
    EXPECT_ERROR((x.*op)(tensor({2, 0})), ValueError, "integer division by zero");
  }
  EXPECT_ERROR(x % 0, ValueError, "remainder: integer division by zero");
  EXPECT_EQ(values(x), (Values{7, 8}));
}

TEST(BinaryCases, ANumberOutOfRangeIsNotWrapped) {
  const Tensor one = ones({1}, {.dtype = uint8});
  EXPECT_TRUE((one < 256).item<bool>());
  EXPECT_TRUE((one < tensor(256)).item<bool>());
  EXPECT_TRUE((one > -1).item<bool>());
  EXPECT_FALSE((one == 257).item<bool>());
  EXPECT_EQ(floor_divide(one, 256).item<int>(), 0);
  EXPECT_EQ(minimum(one, 256).item<int>(), 1);
  EXPECT_ERROR(maximum(one, 256), ValueError, "uint8 cannot hold the value 256");
  EXPECT_EQ((one % 256).item<int>(), 1);
  EXPECT_ERROR(floor_divide(one, -1), ValueError, "uint8 cannot hold the value -1");
  EXPECT_ERROR(floor_divide(1000, one), ValueError, "uint8 cannot hold the value 1000");
  EXPECT_ERROR(-one.to(int8) % 256, ValueError, "int8 cannot hold the value 256");
}

TEST(BinaryCases, AnInPlaceTargetCannotOverlapItsOperandOrItself) {
  const Tensor x = arange(4.0).reshape({2, 2});
  EXPECT_ERROR(x.add_(x.t()), InplaceError, "shares memory with the target");
  EXPECT_ERROR(x.add_(x[0]), InplaceError, "shares memory with the target");
  EXPECT_ERROR(x[0].expand({3, 2}).add_(1), InplaceError, "cannot write into an expanded view");
  EXPECT_EQ(values(x), (Values{0, 1, 2, 3}));
  EXPECT_EQ(values(x.add_(x)), (Values{0, 2, 4, 6}));
}

TEST(BinaryCases, InterleavedViewsAreReadBeforeTheyAreWritten) {
  const Tensor x = arange(8.0);
  x[Slice{2, 8, 2}].add_(x[Slice{0, 6, 2}]);
  EXPECT_EQ(values(x), (Values{0, 1, 2, 3, 6, 5, 10, 7}));
}

TEST(BinaryCases, AnEmptyTargetTakesABroadcastOperand) {
  EXPECT_EQ(ones({0, 4}).mul_(ones({4})).shape(), (Shape{0, 4}));
}

TEST(BinaryCases, NanSpreadsThroughExtremesAndFailsComparisons) {
  const Tensor a = tensor({NAN, 1.0});
  const Tensor b = tensor({1.0, NAN});
  EXPECT_TRUE(all(isnan(maximum(a, b)) & isnan(minimum(a, b))).item<bool>());
  EXPECT_FALSE(any((a < b) | (a <= b) | (a > b) | (a >= b) | (a == b)).item<bool>());
  EXPECT_EQ(values(pow(tensor({-3.0}), 2.0)), Values{9});
  EXPECT_EQ(values(pow(tensor({-3.0}), tensor({2.0}))), Values{9});
}

TEST(BinaryCases, TheGradientOfPowerZeroAtZeroIsZero) {
  const Tensor x = leaf({0});
  (pow(x, 0) + pow(x, zeros({1}))).backward();
  EXPECT_EQ(values(x.grad()), Values{0});
}

TEST(BinaryCases, AnUndefinedOperandIsNamed) {
  EXPECT_ERROR(Tensor() + 1, ValueError, "add: the tensor is undefined");
  EXPECT_ERROR(ones({1}).mul_(Tensor()), ValueError, "mul_: the tensor is undefined");
}

}  // namespace
}  // namespace oneflow::testing
