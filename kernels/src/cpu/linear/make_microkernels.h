#pragma once

#include <utility>

#include "cpu/linear/microkernels.h"
#include "cpu/linear/multiply_strip.h"
#include "cpu/linear/pack_lines.h"
#include "cpu/linear/pairs.h"
#include "cpu/linear/winograd_transforms.h"

namespace oneflow::detail::cpu {

/// Builds loops for the registers `R` from the baseline's instructions, which can stand in for vectors of any size.
template <class R>
struct PortableTarget {
  using Shape = R;
  using Pairs = PortablePairs;

  template <class Loop, class... Args>
  static void run(Args... args) {
    Loop::run(args...);
  }
};

/// `Target::run<Loop>` is `Loop::run`, compiled for the target's instructions.
template <class Target>
constexpr Microkernels make_microkernels() {
  using R = typename Target::Shape;
  static_assert(Tiling<R>::width % kLine == 0);
  return []<int... kRow>(std::integer_sequence<int, kRow...>) {
    return Microkernels{
        .panel_width = Tiling<R>::width,
        .multiply = {Target::template run<MultiplyStrip<R, kRow + 1, 1>>...},
        .multiply_packed = {Target::template run<MultiplyStrip<R, kRow + 1, kLine>>...},
        .multiply_in_chains = {Target::template run<MultiplyStrip<R, kRow + 1, 1, void, true>>...},
        .pack_rows = Target::template run<PackRows<R>>,
        .pack_columns = Target::template run<PackColumns<R>>,
        .transform_input = Target::template run<winograd::Transform<R, winograd::Input>>,
        .transform_weight = Target::template run<winograd::Transform<R, winograd::Weight>>,
        .transform_output_grad = Target::template run<winograd::Transform<R, winograd::OutputGrad>>,
        .restore_output = Target::template run<winograd::Restore<R, winograd::Output, const float*>>,
        .restore_weight_grad = Target::template run<winograd::Restore<R, winograd::WeightGrad, bool>>,
    };
  }(std::make_integer_sequence<int, kStripRows>{});
}

template <class Target>
constexpr Microkernels make_bfloat16_microkernels(const Microkernels& wide) {
  using R = typename Target::Shape;
  using Pairs = typename Target::Pairs;
  using Pixels = DenseHalves<Pairs>;
  return [&]<int... kRow>(std::integer_sequence<int, kRow...>) {
    return Microkernels{
        .panel_width = Tiling<R>::width,
        .per_float = 2,
        .wide = &wide,
        .multiply = {Target::template run<MultiplyStrip<R, kRow + 1, 1, Pairs>>...},
        .multiply_packed = {Target::template run<MultiplyStrip<R, kRow + 1, kLine, Pairs>>...},
        .pack_rows = Target::template run<PackRowPairs>,
        .pack_columns = Target::template run<PackColumns<R>>,
        .transform_input = Target::template run<winograd::Transform<R, winograd::Input, Pixels>>,
        .transform_weight = Target::template run<winograd::Transform<R, winograd::Weight, PanelOfPairs<R>>>,
        .transform_output_grad = Target::template run<winograd::Transform<R, winograd::OutputGrad, Pixels>>,
        .restore_output = Target::template run<winograd::Restore<R, winograd::Output, const float*, Pixels>>,
    };
  }(std::make_integer_sequence<int, kStripRows>{});
}

}  // namespace oneflow::detail::cpu
