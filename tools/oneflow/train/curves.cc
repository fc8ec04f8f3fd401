#include "curves.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

namespace oneflow::tools {
namespace {

// Of a panel's plotting area, in pixels.
constexpr double kWidth = 340;
constexpr double kHeight = 240;
constexpr double kTicks = 5;

struct Series {
  const char* name;
  const char* colour;
  double EpochResult::* value;
};

/// The least of 1, 2 or 5 times a power of ten that is at least `least`.
double round_step(double least) {
  const double unit = std::pow(10, std::floor(std::log10(least)));
  for (const double factor : {1, 2, 5}) {
    if (unit * factor >= least) return unit * factor;
  }
  return unit * 10;
}

std::string text(double x, double y, std::string_view anchor, std::string_view words,
                 std::string_view colour = "#333") {
  return fmt::format("<text x='{:.1f}' y='{:.1f}' text-anchor='{}' fill='{}'>{}</text>\n", x, y, anchor, colour, words);
}

std::string panel(double left, const std::vector<EpochResult>& history, std::initializer_list<Series> lines,
                  double highest) {
  for (const Series& line : lines) {
    for (const EpochResult& row : history) highest = std::max(highest, row.*line.value);
  }
  const double step = round_step(highest / kTicks);
  const auto steps = static_cast<int>(std::ceil(highest / step));
  const auto epochs = std::max<int64_t>(std::ssize(history), 1);
  const auto x_of = [&](int64_t epoch) {
    return kWidth * (static_cast<double>(epoch) - 0.5) / static_cast<double>(epochs);
  };
  const auto y_of = [&](double value) { return kHeight * (1 - value / (step * steps)); };

  std::string svg = fmt::format("<g transform='translate({} 40)'>\n", left);
  for (int tick = 0; tick <= steps; ++tick) {
    svg += fmt::format("<path d='M0 {:.1f}h{}' stroke='#ddd'/>\n", y_of(tick * step), kWidth);
    svg += text(-8, y_of(tick * step) + 4, "end", fmt::format("{:g}", tick * step));
  }
  const int64_t every = std::max(std::llround(round_step(static_cast<double>(epochs) / (2 * kTicks))), 1LL);
  for (int64_t epoch = every; epoch <= epochs; epoch += every)
    svg += text(x_of(epoch), kHeight + 18, "middle", std::to_string(epoch));
  svg += text(kWidth / 2, kHeight + 38, "middle", "epoch");
  double legend = 0;
  for (const Series& line : lines) {
    svg += text(legend, -16, "start", line.name, line.colour);
    legend += kWidth / 3;
    std::string points;
    for (const EpochResult& row : history) {
      points += fmt::format("{:.1f},{:.1f} ", x_of(row.epoch), y_of(row.*line.value));
      svg += fmt::format("<circle cx='{:.1f}' cy='{:.1f}' r='2.5' fill='{}'/>\n", x_of(row.epoch),
                         y_of(row.*line.value), line.colour);
    }
    svg += fmt::format("<polyline points='{}' fill='none' stroke='{}' stroke-width='2'/>\n", points, line.colour);
  }
  return svg + "</g>\n";
}

}  // namespace

std::string curves_svg(const std::vector<EpochResult>& history) {
  constexpr const char* kBlue = "#0072b2";
  constexpr const char* kOrange = "#d55e00";
  return "<svg xmlns='http://www.w3.org/2000/svg' width='840' height='330' font-family='sans-serif' font-size='13'>\n"
         "<rect width='100%' height='100%' fill='white'/>\n" +
         panel(60, history,
               {{"training loss", kBlue, &EpochResult::loss}, {"validation loss", kOrange, &EpochResult::val_loss}},
               0.01) +
         panel(480, history, {{"validation accuracy", kOrange, &EpochResult::val_accuracy}}, 1) + "</svg>\n";
}

}  // namespace oneflow::tools
