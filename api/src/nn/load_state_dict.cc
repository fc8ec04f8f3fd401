#include <algorithm>
#include <unordered_set>

#include "oneflow/api/nn/module.h"
#include "oneflow/functional/autograd.h"
#include "oneflow/functional/internal/tensor_impl.h"

namespace oneflow::nn {
namespace {

using detail::impl_of;
using detail::local_of;

/// "3 missing keys (a, b, c)", or nothing for none. A wholly wrong file would otherwise list hundreds.
std::string describe(std::string_view what, const std::vector<std::string>& items) {
  constexpr size_t kMostListed = 10;
  if (items.empty()) return "";
  std::string listed;
  for (size_t i = 0; i < std::min(items.size(), kMostListed); ++i) listed += (i > 0 ? ", " : "") + items[i];
  return fmt::format("; {} {}{}: {}{}", items.size(), what, items.size() == 1 ? "" : "s", listed,
                     items.size() > kMostListed ? ", ..." : "");
}

IncompatibleKeys compare_keys(const StateDict& members, const StateDict& state) {
  std::unordered_set<const detail::TensorImpl*> given;  // A tied tensor needs only one of its names.
  for (const auto& [name, member] : members) {
    if (state.contains(name)) given.insert(&impl_of(member));
  }
  IncompatibleKeys keys;
  for (const auto& [name, member] : members) {
    // Weights from before PyTorch had this counter are still in use.
    if (!given.contains(&impl_of(member)) && !name.ends_with("num_batches_tracked")) keys.missing_keys.push_back(name);
  }
  for (const auto& [name, value] : state) {
    if (!members.contains(name)) keys.unexpected_keys.push_back(name);
  }
  return keys;
}

std::vector<std::string> misfits(const StateDict& members, const StateDict& state) {
  std::vector<std::string> found;
  for (const auto& [name, value] : state) {
    if (!members.contains(name)) continue;
    const Tensor& member = members.at(name);
    if (!value.defined()) {
      found.push_back(name + " is undefined");
    } else if (value.shape() != member.shape()) {
      found.push_back(fmt::format("{} has shape {} but the module's has {}", name, to_string(value.shape()),
                                  to_string(member.shape())));
    } else if (local_of(member).may_overlap_itself()) {
      found.push_back(name + " is an expanded view in the module");
    }
  }
  return found;
}

}  // namespace

IncompatibleKeys Module::load_state_dict(const StateDict& state, LoadStateDictOptions options) {
  const StateDict members = persistent_members();
  IncompatibleKeys keys = compare_keys(members, state);
  const bool nothing_matches = !members.empty() && keys.unexpected_keys.size() == state.size();
  std::string problems = nothing_matches ? "; no key matches" : "";
  if (options.strict || nothing_matches) {
    problems += describe("missing key", keys.missing_keys) + describe("unexpected key", keys.unexpected_keys);
  }
  problems += describe("mismatched tensor", misfits(members, state));
  detail::require<CheckpointError>(problems.empty(), "load_state_dict: the state does not fit the module{}", problems);

  const NoGrad no_grad;
  std::unordered_set<const detail::Storage*> own_memory;
  for (const auto& [name, member] : members) own_memory.insert(local_of(member).storage.get());
  std::vector<std::pair<Tensor, Tensor>> copies;
  for (const auto& [name, value] : state) {
    if (!members.contains(name)) continue;
    // A value in the module's own memory, as in a rearranged state_dict(), could be overwritten before it is read.
    copies.emplace_back(members.at(name), own_memory.contains(local_of(value).storage.get()) ? value.clone() : value);
  }
  for (const auto& [member, value] : copies) member.copy_(value);
  return keys;
}

}  // namespace oneflow::nn
