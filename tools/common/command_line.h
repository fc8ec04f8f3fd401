#pragma once

#include <CLI/CLI.hpp>
#include <functional>

namespace oneflow::tools {

/// Adds --version to `app`, parses the arguments and runs `body`. A failure is one line on standard error.
/// Returns the exit status: 0, 1 for a failure, 2 for bad arguments, or 128 plus the signal of a Stopped.
int run_command(CLI::App& app, int argc, char** argv, const std::function<void()>& body);

}  // namespace oneflow::tools
