#pragma once

#include <string>

namespace oneflow::tools {

/// The processor's name, as Linux gives it.
std::string cpu_name();

/// The most memory that this process has had resident since reset_peak_rss, in MiB.
double peak_rss_mib();
void reset_peak_rss();

}  // namespace oneflow::tools
