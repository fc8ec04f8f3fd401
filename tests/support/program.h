#pragma once

#include <string>
#include <vector>

namespace oneflow::testing {

struct ProgramResult {
  int status;  ///< The exit status, or 128 plus the signal that ended the program.
  std::string out;
  std::string err;
};

/// A signal to send once a program has written `cue` to standard error.
struct Interruption {
  int signal = 0;
  std::string cue = {};
};

/// Runs the program at `arguments[0]` to its end, with no shell and an empty standard input.
ProgramResult run_program(std::vector<std::string> arguments, const Interruption& interruption = {});

}  // namespace oneflow::testing
