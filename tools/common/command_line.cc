#include "common/command_line.h"

#include <iostream>

#include "common/stop_signal.h"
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
  } catch (const Stopped& stop) {
    if (*stop.what() != '\0') std::cerr << app.get_name() << ": " << stop.what() << '\n';
    return 128 + stop.signal;
  } catch (const std::exception& error) {
    std::cerr << app.get_name() << ": " << error.what() << '\n';
    return 1;
  }
}

}  // namespace oneflow::tools
