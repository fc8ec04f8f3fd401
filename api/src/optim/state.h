#pragma once

#include <cmath>
#include <string>
#include <string_view>
#include <vector>

#include "oneflow/api/optim/optimizer.h"
#include "oneflow/core/internal/check.h"
#include "oneflow/kernels/optim.h"

// What optimisers and schedulers share in checking their options and in writing and reading their state.

namespace oneflow::detail {

inline void require_not_negative(std::string_view name, double value) {
  require<ValueError>(value >= 0 && std::isfinite(value), "{} is {}, but must be finite and not negative", name, value);
}

inline bool has(const StateDict& state, std::string_view name) {
  return state.contains(name) || state.metadata().contains(name);
}

/// For flags that older releases of PyTorch did not save.
inline bool is_set(const StateDict& state, std::string_view name) { return has(state, name) && state.flag(name); }

inline SharedRate current_of(const std::shared_ptr<LearningRate>& rate) { return {rate, &rate->current}; }

template <class T>
void put_list(StateDict& state, const std::string& name, const std::vector<T>& values) {
  state.nesting()[name] = Container::list;
  for (size_t index = 0; index < values.size(); ++index)
    state.metadata()[fmt::format("{}.{}", name, index)] = values[index];
}

inline std::vector<int64_t> integer_list(const StateDict& state, std::string_view name) {
  std::vector<int64_t> values;
  for (std::string key; state.metadata().contains(key = fmt::format("{}.{}", name, values.size()));) {
    values.push_back(state.integer(key));
  }
  return values;
}

/// Runs `check`. A value that it misses or refuses becomes a CheckpointError.
template <class Check>
auto checking_state(std::string_view owner, const Check& check) {
  const auto refusal = [&](const Error& error) {
    return CheckpointError(fmt::format("load_state_dict: the state does not fit {}: {}", owner, error.what()));
  };
  try {
    return check();
  } catch (const IndexError& error) {
    throw refusal(error);
  } catch (const ValueError& error) {
    throw refusal(error);
  }
}

}  // namespace oneflow::detail
