#include "oneflow/core/internal/meta.h"

#include "oneflow/core/device.h"
#include "oneflow/core/error.h"
#include "support/expect.h"

namespace oneflow::detail {
namespace {

TEST(Shape, PrintsAsAPythonTuple) {
  EXPECT_EQ(to_string(Shape{}), "()");
  EXPECT_EQ(to_string(Shape{4}), "(4,)");
  EXPECT_EQ(to_string(Shape{2, 3}), "(2, 3)");
}

TEST(Shape, RefusesTooManyDims) { EXPECT_ERROR(Shape::filled(kMaxDims + 1, 1), ShapeError, "at most 8 dims"); }

TEST(Meta, LaysOutDenseTensors) {
  EXPECT_EQ(Meta::contiguous({2, 3, 4, 5}, float32).strides, (Strides{60, 20, 5, 1}));
  const Meta image = Meta::channels_last({2, 3, 4, 5}, float32);
  EXPECT_EQ(image.strides, (Strides{60, 1, 15, 3}));
  EXPECT_TRUE(image.is_channels_last() && image.is_dense() && !image.is_contiguous());
  EXPECT_EQ(Meta::like(image, {2, 7, 4, 5}, int8).strides, (Strides{140, 1, 35, 7}));
}

TEST(Meta, TellsGapsFromOverlaps) {
  const Meta every_other{{2, 3}, {12, 2}};
  EXPECT_FALSE(every_other.is_dense() || every_other.may_overlap_itself());
  EXPECT_EQ(every_other.span(), 17);
  EXPECT_TRUE((Meta{{2, 3}, {0, 1}}.may_overlap_itself()));
  EXPECT_TRUE((Meta{{3, 3}, {2, 1}}.may_overlap_itself()));
  EXPECT_FALSE((Meta{{1, 3}, {0, 1}}.may_overlap_itself()));
}

TEST(Meta, RefusesSizesThatAreNegativeOrOverflow) {
  EXPECT_ERROR(Meta::contiguous({2, -1}, float32), ShapeError, "(2, -1) has a negative size");
  EXPECT_ERROR(Meta::contiguous({int64_t{1} << 31, int64_t{1} << 31}, float32), ShapeError, "too large");
  EXPECT_ERROR(Meta::contiguous({0, INT64_MAX, INT64_MAX}, uint8), ShapeError, "too large");
}

TEST(Device, ParsesNames) {
  EXPECT_TRUE(Device("cpu").is_cpu());
  EXPECT_EQ(to_string(Device("cuda")), "cuda:0");
  EXPECT_EQ(Device("cuda:3").index(), 3);
  for (const char* name : {"", "gpu", "cuda:", "cuda:-1", "cuda:1x", "cuda:999", "CPU"}) {
    EXPECT_ERROR(Device{name}, DeviceError, "unknown device");
  }
}

}  // namespace
}  // namespace oneflow::detail
