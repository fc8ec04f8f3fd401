#pragma once

#include <CLI/CLI.hpp>
#include <functional>
#include <string>

#include "oneflow/core/device.h"

namespace oneflow::tools {

/// Adds --version to `app`, parses the arguments and runs `body`. A failure is one line on standard error.
/// Returns the exit status: 0, 1 for a failure, or 2 for bad arguments.
int run_command(CLI::App& app, int argc, char** argv, const std::function<void()>& body);

/// The device that a --device flag names; "auto" is the GPU if there is one. Throws DeviceError.
Device choose_device(const std::string& name);

}  // namespace oneflow::tools
