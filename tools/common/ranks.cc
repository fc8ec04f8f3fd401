#include "common/ranks.h"

#include "oneflow/api/distributed/collectives.h"
#include "oneflow/api/distributed/ranks.h"
#include "oneflow/functional/creation.h"
#include "oneflow/functional/global.h"

namespace oneflow::tools {

double first_ranks_value(double value) {
  if (distributed::get_world_size() == 1) return value;
  return distribute(tensor(value, {.dtype = float64}), Placement::all(), sbp::broadcast).item<double>();
}

std::string first_ranks_text(std::string text) {
  text.resize(static_cast<size_t>(first_ranks_value(static_cast<double>(text.size()))));
  distributed::broadcast(from_blob(reinterpret_cast<uint8_t*>(text.data()), {std::ssize(text)}), 0);
  return text;
}

}  // namespace oneflow::tools
