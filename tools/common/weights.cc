#include "common/weights.h"

#include "oneflow/api/io/checkpoint.h"

namespace oneflow::tools {

StateDict load_weights(const std::string& path, const std::vector<std::string>& keys) {
  std::vector<std::string> stored;
  for (const CheckpointEntry& entry : inspect_checkpoint(path).entries) stored.push_back(entry.name);
  return load(path, {.prefix = find_prefix(stored, keys)});
}

}  // namespace oneflow::tools
