#include "common/command_line.h"

#include <unistd.h>

#include <cstdlib>
#include <filesystem>
#include <iostream>

#include "common/stop_signal.h"
#include "oneflow/core/error.h"
#include "oneflow/core/runtime.h"

namespace oneflow::tools {
namespace {

// Libraries read these as they are loaded, when they can only warn.
void check_environment() {
  if (const char* threads = std::getenv("OMP_NUM_THREADS");
      threads && *threads && std::strtol(threads, nullptr, 10) < 1) {
    throw ValueError("OMP_NUM_THREADS is \"" + std::string(threads) + "\": expected a positive integer");
  }
  if (const char* trace = std::getenv("ONEFLOW_PROFILE"); trace && *trace) {
    const std::filesystem::path path = std::filesystem::absolute(trace);
    if (std::filesystem::is_directory(path) || access(path.parent_path().c_str(), W_OK) != 0) {
      throw IoError("ONEFLOW_PROFILE is \"" + std::string(trace) + "\": no file can be written there");
    }
  }
  cpu_capability();
}

}  // namespace

int run_command(CLI::App& app, int argc, char** argv, const std::function<void()>& body) {
  try {
    app.set_version_flag("--version", app.get_name() + " " + std::string(version()));
    app.parse(argc, argv);
    check_environment();
    body();
    if (!std::cout.flush() || std::fflush(stdout) != 0) throw std::runtime_error("cannot write to standard output");
    return 0;
  } catch (const CLI::Success& request) {
    return app.exit(request);
  } catch (const CLI::ParseError& error) {
    std::cerr << app.get_name() << ": " << error.what() << " (see --help)\n";
    return 2;
  } catch (const Stopped& stop) {
    if (*stop.what() != '\0') std::cerr << app.get_name() << ": " << stop.what() << '\n';
    return 128 + stop.signal;
  } catch (const std::exception& error) {
    std::cerr << app.get_name() << ": " << error.what() << '\n';
    return 1;
  }
}

}  // namespace oneflow::tools
