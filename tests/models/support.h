#pragma once

#include <oneflow/oneflow.h>

#include "support/files.h"
#include "support/pattern.h"
#include "support/tensors.h"

namespace oneflow::testing {

/// What tests/codegen/networks.py got from transformers and torchvision in float64, rounded to float32.
inline Tensor answer(const std::string& name) { return load(data_path("models/answers.safetensors")).at(name); }

}  // namespace oneflow::testing
