#include <oneflow/oneflow.h>

#include <cmath>
#include <functional>
#include <sstream>

#include "support/expect.h"
#include "support/files.h"

namespace oneflow::data {
namespace {

using ::testing::Each;
using ::testing::ElementsAre;

// The two numbers and the interpolation are the words that follow a reference's source in its name.
struct Case {
  Tensor source;
  int64_t first = 0;
  int64_t second = 0;
  Interpolation interpolation = Interpolation::nearest;
};

const StateDict& references() {
  static const StateDict table = load(testing::data_path("images/transformed.safetensors"));
  return table;
}

// Checks every reference for `function` exactly, on planar, interleaved and windowed sources.
void expect_references(const std::string& function, const std::function<Tensor(const Case&)>& run) {
  int checked = 0;
  for (const auto& [name, expected] : references()) {
    if (!name.starts_with(function + " ")) continue;
    Case given;
    std::string source;
    std::istringstream(name.substr(function.size())) >> source >> given.first >> given.second;
    if (name.ends_with("bilinear")) given.interpolation = Interpolation::bilinear;
    if (name.ends_with("bicubic")) given.interpolation = Interpolation::bicubic;

    const Tensor planar = references().at(source);
    const Tensor interleaved = planar.permute({1, 2, 0}).contiguous().permute({2, 0, 1});
    const Tensor canvas = full({planar.size(1), planar.size(2) + 2, 3}, 77, {.dtype = uint8}).permute({2, 0, 1});
    const Tensor window = canvas.narrow(2, 1, planar.size(2)).copy_(planar);
    for (const Tensor& layout : {planar, interleaved, window}) {
      given.source = layout;
      const Tensor result = run(given);
      EXPECT_EQ(result.dtype(), expected.dtype()) << name;
      EXPECT_EQ(result.shape(), expected.shape()) << name;
      EXPECT_EQ(result.strides()[0], 1) << name;
      EXPECT_EQ(result.to_vector<float>(), expected.to_vector<float>()) << name;
    }
    ++checked;
  }
  EXPECT_GE(checked, 6);
}

Tensor flat_image(int64_t height, int64_t width) {
  return full({height, width, 3}, 255, {.dtype = uint8}).permute({2, 0, 1});
}

TEST(Transforms, ResizeMatchesPillow) {
  expect_references("resize", [](const Case& c) { return resize(c.source, {c.first, c.second}, c.interpolation); });
}

TEST(Transforms, ResizeShorterSideMatchesTorchvision) {
  expect_references("resize_shorter_side",
                    [](const Case& c) { return resize_shorter_side(c.source, c.first, c.interpolation); });
}

TEST(Transforms, CenterCropRoundsAndPadsAsTorchvision) {
  expect_references("center_crop", [](const Case& c) { return center_crop(c.source, {c.first, c.second}); });
}

TEST(Transforms, PreprocessAndItsStepsMatchTorchvision) {
  expect_references("preprocess", [](const Case& c) {
    return preprocess(c.source, {.size = c.first, .crop = c.second, .interpolation = c.interpolation});
  });
  expect_references("preprocess", [](const Case& c) {
    const PreprocessOptions defaults;
    const Tensor cropped = center_crop(resize_shorter_side(c.source, c.first, c.interpolation), c.second);
    return normalize(cropped, defaults.mean, defaults.std);
  });
}

TEST(Transforms, DefaultsAreTorchvisionsEvaluationRecipe) {
  const Tensor input = preprocess(read_image(testing::data_path("images/rgb.png")));
  EXPECT_EQ(input.shape(), Shape({3, 224, 224}));
  EXPECT_EQ(input.slice(1, {.step = 9}).slice(2, {.step = 9}).to_vector<float>(),
            references().at("default_recipe rgb.png").to_vector<float>());
}

TEST(Transforms, ExtremeAspectRatiosNeedLittleMemory) {
  for (const auto interpolation : {Interpolation::nearest, Interpolation::bicubic}) {
    // Resized whole, each would have 65 billion pixels.
    for (const Tensor& line : {flat_image(1, kMaxImageSide), flat_image(kMaxImageSide, 1)}) {
      const Tensor input = preprocess(line, {.interpolation = interpolation, .mean = {0, 0, 0}, .std = {1, 1, 1}});
      EXPECT_THAT(input.to_vector<float>(), Each(1));
      EXPECT_ERROR(resize_shorter_side(line, 256), ValueError, "over the limit");
    }
  }
  // Widened first, these would pass through 3 and 2 billion pixels.
  EXPECT_THAT(resize(flat_image(3000, 1), {1, kMaxImageSide})[0][0][0].item<int>(), 255);
  EXPECT_THAT(resize(flat_image(2000, 20), {1, kMaxImageSide})[0][0][0].item<int>(), 255);
}

TEST(Transforms, ResultsNeverShareTheInputsMemory) {
  const Tensor image = flat_image(2, 2);
  for (const Tensor& result : {resize(image, 2), resize_shorter_side(image, 2), center_crop(image, 2)}) result.zero_();
  EXPECT_THAT(image.to_vector<int>(), Each(255));
}

TEST(Transforms, NormalizeTreatsEachChannelOnItsOwn) {
  EXPECT_THAT(normalize(flat_image(1, 1), {0, 0.5, 2}, {1, 2, 0.25}).to_vector<float>(), ElementsAre(1, 0.25, -4));
}

TEST(Transforms, RefuseBadArguments) {
  const Tensor image = flat_image(4, 5);
  EXPECT_ERROR(resize(image.permute({1, 2, 0}), 2), ShapeError,
               "resize: expected a non-empty image of shape (3, H, W)");
  EXPECT_ERROR(center_crop(image.unsqueeze(0), 2), ShapeError, "got (1, 3, 4, 5)");
  EXPECT_ERROR(preprocess(flat_image(0, 5)), ShapeError, "got (3, 0, 5)");
  EXPECT_ERROR(preprocess(image.to(float32)), DTypeError, "preprocess: expected a uint8 image, got float32");
  EXPECT_THROW(preprocess(Tensor()), ValueError);
  EXPECT_ERROR(resize(image, {3, 0}), ValueError, "must be positive, got (3, 0)");
  EXPECT_ERROR(center_crop(image, INT64_MAX), ValueError, "over the limit");
  EXPECT_ERROR(preprocess(image, {.size = -1}), ValueError, "from 1 to 1000000, got -1");
  EXPECT_ERROR(normalize(image, {0, NAN, 0}, {1, 1, 1}), ValueError, "mean must be finite");
  EXPECT_ERROR(normalize(image, {0, 0, 0}, {1, 1, 0}), ValueError, "std must be positive");
}

}  // namespace
}  // namespace oneflow::data
