#include "common/command_line.h"

#include <iostream>

#include "oneflow/core/cuda.h"
#include "oneflow/core/memory.h"
#include "oneflow/core/runtime.h"

namespace oneflow::tools {

int run_command(CLI::App& app, int argc, char** argv, const std::function<void()>& body) {
  try {
    app.set_version_flag("--version", app.get_name() + " " + std::string(version()));
    app.parse(argc, argv);
    body();
    if (!std::cout.flush() || std::fflush(stdout) != 0) throw std::runtime_error("cannot write to standard output");
    return 0;
  } catch (const CLI::Success& request) {
    return app.exit(request);
  } catch (const CLI::ParseError& error) {
    std::cerr << app.get_name() << ": " << error.what() << " (see --help)\n";
    return 2;
  } catch (const std::exception& error) {
    std::cerr << app.get_name() << ": " << error.what() << '\n';
    return 1;
  }
}

Device choose_device(const std::string& name) {
  const Device device = name == "auto" ? Device(cuda::is_available() ? "cuda" : "cpu") : Device(name);
  memory_stats(device);  // Throws now, with the reason, if the device cannot be used.
  return device;
}

}  // namespace oneflow::tools
