#include <oneflow/oneflow.h>

#include <map>
#include <set>
#include <sstream>

#include "support/expect.h"
#include "support/files.h"

namespace oneflow::data {
namespace {

constexpr std::array<uint8_t, 3> kFill = {124, 116, 104};

const StateDict& references() {
  static const StateDict table = load(testing::data_path("images/adjusted.safetensors"));
  return table;
}

int distance(const Tensor& a, const Tensor& b) { return amax(abs(a.to(int32) - b.to(int32))).item<int>(); }

TEST(Adjust, IsWithinALevelOfPillow) {
  using Image = const Tensor&;
  const std::map<std::string, Tensor (*)(Image, double)> adjustments = {
      {"brightness", adjust_brightness},
      {"contrast", adjust_contrast},
      {"saturation", adjust_saturation},
      {"sharpness", adjust_sharpness},
      {"hue", adjust_hue},
      {"hflip", [](Image image, double) { return hflip(image); }},
      {"autocontrast", [](Image image, double) { return autocontrast(image); }},
      {"equalize", [](Image image, double) { return equalize(image); }},
      {"invert", [](Image image, double) { return invert(image); }},
      {"posterize", [](Image image, double bits) { return posterize(image, static_cast<int>(bits)); }},
      {"solarize", [](Image image, double level) { return solarize(image, static_cast<int>(level)); }},
      {"solarize_add", [](Image image, double levels) { return solarize_add(image, static_cast<int>(levels)); }},
      {"rotate", [](Image image, double angle) { return rotate(image, angle, {.fill = kFill}); }},
      {"rotate_nearest",
       [](Image image, double angle) { return rotate(image, angle, {Interpolation::nearest, kFill}); }}};
  std::set<std::string> checked;
  for (const auto& [name, expected] : references()) {
    std::string function;
    std::string source;
    double amount = 0;
    if (!(std::istringstream(name) >> function >> source >> amount)) continue;
    EXPECT_LE(distance(adjustments.at(function)(references().at(source), amount), expected), 1) << name;
    checked.insert(function);
  }
  EXPECT_EQ(checked.size(), adjustments.size());
}

TEST(Augment, RandAugmentGivesEachOfTimmsOutcomesAndNoOther) {
  const StateDict outcomes = references().nested("rand_augment");
  std::set<std::string> seen;
  for (uint64_t sample = 0; sample < 300; ++sample) {
    Random random(0, sample);
    const Tensor result =
        rand_augment(references().at("dim"), random, {.num_ops = 1, .magnitude_std = 0, .probability = 1},
                     {Interpolation::bicubic, kFill});
    const auto match =
        std::ranges::find_if(outcomes, [&](const auto& entry) { return distance(result, entry.second) <= 1; });
    ASSERT_NE(match, outcomes.end()) << sample;
    seen.insert(match->first);
  }
  EXPECT_EQ(seen.size(), 24);  // Nine of the 15 ops have two directions.
}

TEST(Augment, CropsKeepTheirAreaAndRatioInRange) {
  // Red is the column and green the row, so the corners of a result tell where it came from.
  const Tensor image = zeros({3, 200, 200}, {.dtype = uint8});
  image[0].copy_(arange(200));
  image[1].copy_(arange(200).unsqueeze(1));
  double total_share = 0;
  for (uint64_t sample = 0; sample < 200; ++sample) {
    Random random(1, sample);
    const Tensor part =
        random_resized_crop(image, 200, random, {.scale = {0.2, 0.6}, .interpolation = Interpolation::nearest});
    const auto extent = [&](int channel) { return (amax(part[channel]) - amin(part[channel])).item<double>() + 1; };
    const double share = extent(0) * extent(1) / (200 * 200);
    EXPECT_NEAR(share, 0.4, 0.205);
    EXPECT_NEAR(std::log(extent(0) / extent(1)), 0, std::log(4.0 / 3) + 0.015);
    total_share += share;
  }
  EXPECT_NEAR(total_share / 200, 0.4, 0.03);
  Random random(0);
  EXPECT_EQ(random_resized_crop(image.narrow(1, 0, 1), 5, random).shape(), Shape({3, 5, 5}));
}

TEST(Augment, ErasingFillsOneRectangleWithNormalNoise) {
  const Tensor image = full({3, 64, 64}, 100.0);
  int erased = 0;
  for (uint64_t sample = 0; sample < 200; ++sample) {
    Random random(2, sample);
    const Tensor result = random_erasing(image, random, {.probability = 0.25});
    const Tensor changed = result != 100;
    const auto count = sum(changed).item<int64_t>();
    if (count == 0) continue;
    ++erased;
    EXPECT_EQ(count, 3 * (sum(any(changed[0], 0)) * sum(any(changed[0], 1))).item<int64_t>());
    EXPECT_NEAR(mean(square(result[changed])).item<double>(), 1, 0.35);
  }
  EXPECT_NEAR(erased, 50, 20);
}

TEST(Augment, JitterStaysInItsRange) {
  const Tensor image = full({3, 1, 1}, 100, {.dtype = uint8});
  std::set<int> levels;
  for (uint64_t sample = 0; sample < 500; ++sample) {
    Random random(3, sample);
    levels.insert(color_jitter(image, random, {.brightness = 0.1})[0].item<int>());
  }
  EXPECT_EQ(*levels.begin(), 90);
  EXPECT_EQ(*levels.rbegin(), 109);
}

TEST(Augment, TheRecipeIsItsStepsInTurn) {
  const Tensor image = references().at("noise");
  AugmentOptions options = swin_recipe();
  options.size = 16;
  for (uint64_t sample = 0; sample < 20; ++sample) {
    Random whole(4, sample);
    Random steps(4, sample);
    Tensor expected = random_resized_crop(image, 16, steps, options.crop);
    if (steps.chance(0.5)) expected = hflip(expected);
    expected = color_jitter(rand_augment(expected, steps, {}, {Interpolation::bicubic, kFill}), steps, {});
    expected = random_erasing(normalize(expected, options.mean, options.std), steps, options.erasing);
    EXPECT_TRUE(equal(augment(image, whole, options), expected)) << sample;
  }
}

TEST(Augment, RefusesBadArguments) {
  const Tensor image = references().at("noise");
  Random random(0);
  EXPECT_ERROR(adjust_hue(image, 0.6), ValueError, "adjust_hue");
  EXPECT_ERROR(adjust_contrast(image, NAN), ValueError, "adjust_contrast");
  EXPECT_ERROR(posterize(image, 9), ValueError, "posterize");
  EXPECT_ERROR(crop(image, 20, 0, 2), IndexError, "crop");
  EXPECT_ERROR(augment(image, random, {.crop = {.scale = {0.5, 0.1}}}), ValueError, "the highest scale");
  EXPECT_ERROR(random_erasing(image, random), DTypeError, "expected a float32 image");
}

}  // namespace
}  // namespace oneflow::data
