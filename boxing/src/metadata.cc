#include "oneflow/boxing/metadata.h"

#include "endpoint.h"

namespace oneflow::detail {

std::vector<std::string> all_gather_bytes(std::string_view op, const Placement& group, std::string_view bytes) {
  if (group.size() == 1) return {std::string(bytes)};
  const Boxing call{.op = op, .shape = {}, .from = {group}, .to = {group}};
  return this_endpoint().share_bytes(call, group.ranks(), group.ranks(), bytes);
}

std::string broadcast_bytes(std::string_view op, const Placement& group, int root, std::string_view bytes) {
  if (group.size() == 1) return std::string(bytes);
  const Boxing call{.op = op, .shape = {}, .from = {Placement(group.device_type(), root)}, .to = {group}};
  return std::move(this_endpoint().share_bytes(call, group.ranks(), {&root, 1}, bytes)[0]);
}

void barrier(std::string_view op, const Placement& group) {
  if (group.size() == 1) return;
  this_endpoint().share_bytes({.op = op, .shape = {}, .from = {group}, .to = {group}}, group.ranks(), {}, {});
}

}  // namespace oneflow::detail
