#pragma once

#include <map>
#include <string>

#include "oneflow/api/io/state_dict.h"

// safetensors holds only strings beside its tensors. Each plain value is written as its text, and one more string lists
// the kinds of those that are not strings, and of the containers, so that they come back as they were.

namespace oneflow::detail::safetensors {

using Strings = std::map<std::string, std::string>;

// They throw CheckpointError.

Strings encode_metadata(const Metadata& metadata, const Nesting& nesting);
void decode_metadata(Strings strings, Metadata& metadata, Nesting& nesting);

std::string as_json(const Strings& strings);

}  // namespace oneflow::detail::safetensors
