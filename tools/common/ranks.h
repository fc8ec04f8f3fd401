#pragma once

#include <string>

namespace oneflow::tools {

/// The most ranks that a --world-size flag takes.
inline constexpr int kMostRanks = 1024;

/// Rank 0's `value`, once every rank has got here. Ranks that time a loop use it to stop together.
double first_ranks_value(double value);
/// The same for text.
std::string first_ranks_text(std::string text);

}  // namespace oneflow::tools
