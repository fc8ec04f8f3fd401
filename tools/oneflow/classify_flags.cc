#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <memory>

#include "classify.h"
#include "commands.h"

namespace oneflow::tools {
namespace {

constexpr int64_t kMaxCrop = 4096;  // ResNet50's activations for one image of this size take a few GiB.

void add_rgb_flag(CLI::App& app, const std::string& name, data::Rgb& values, const std::string& help) {
  const auto store = [&values](const std::vector<double>& given) { std::ranges::copy(given, values.begin()); };
  app.add_option_function<std::vector<double>>(name, store, help)
      ->delimiter(',')
      ->expected(3)
      ->allow_extra_args(false)
      ->option_text(fmt::format("R,G,B={},{},{}", values[0], values[1], values[2]));
}

void add_image_flags(CLI::App& app, data::DecodeOptions& decode, data::PreprocessOptions& options) {
  using data::Interpolation;
  static const std::map<std::string, Interpolation> kInterpolations = {
      {"nearest", Interpolation::nearest}, {"bilinear", Interpolation::bilinear}, {"bicubic", Interpolation::bicubic}};
  const auto store_crop = [&options](int64_t side) { options.crop = side; };
  const auto store_interpolation = [&options](const std::string& name) {
    options.interpolation = kInterpolations.at(name);
  };

  app.add_option("--size", options.size, "Resize the shorter side to this")
      ->check(CLI::Range(int64_t{1}, data::kMaxImageSide))
      ->option_text(fmt::format("N={}", options.size));
  app.add_option_function<int64_t>("--crop", store_crop, "Then keep a centred square of this side")
      ->check(CLI::Range(int64_t{1}, kMaxCrop))
      ->option_text(fmt::format("N={}", options.crop.height));
  app.add_option_function<std::string>("--interpolation", store_interpolation, "nearest, bilinear or bicubic")
      ->check(CLI::IsMember(kInterpolations))
      ->option_text("NAME=bilinear");
  add_rgb_flag(app, "--mean", options.mean, "Subtract this from pixels scaled to 0..1");
  add_rgb_flag(app, "--std", options.std, "Then divide by this");
  app.add_flag("--apply-exif", decode.apply_exif, "Turn photographs upright as their EXIF orientation says");
}

}  // namespace

Command add_classify(CLI::App& app) {
  const auto flags = std::make_shared<ClassifyOptions>();
  CLI::App* command = app.add_subcommand("classify", "Print the five likeliest classes of each image");
  command->add_option("IMAGE", flags->images, "JPEG or PNG files")->required()->option_text("...");
  command->add_option("--weights", flags->weights, "A checkpoint in any format, with torchvision's or timm's key names")
      ->required()
      ->option_text("FILE (required)");
  command->add_option("--model", flags->model, "resnet18, resnet34, resnet50, resnet101 or resnet152")
      ->option_text("NAME=" + flags->model);
  command->add_option("--labels", flags->labels, "Class names, one per line")->option_text("FILE");
  command->add_option("--logits", flags->logits, "Save a tensor named logits, with a row per image")
      ->option_text("OUT.safetensors");
  add_image_flags(*command, flags->decode, flags->preprocess);
  command->add_option("--device", flags->device, "auto, cpu or cuda")->option_text("NAME=" + flags->device);
  command->add_option("--threads", flags->threads, "CPU threads; all cores by default")->option_text("N");
  return {command, [flags] { classify(*flags); }};
}

}  // namespace oneflow::tools
