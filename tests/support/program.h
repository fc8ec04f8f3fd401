#pragma once

#include <string>
#include <vector>

namespace oneflow::testing {

struct ProgramResult {
  int status;  ///< The exit status, or 128 plus the signal that ended the program.
  std::string out;
  std::string err;
};

/// Runs the program at `arguments[0]` to its end, with no shell and an empty standard input.
ProgramResult run_program(std::vector<std::string> arguments);

}  // namespace oneflow::testing
