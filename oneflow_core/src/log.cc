#include "oneflow/core/internal/log.h"

#include <glog/logging.h>

#include <cstdio>
#include <string>

namespace oneflow::detail {
namespace {

// glog's own destinations depend on InitGoogleLogging, which may be called only once and so belongs to the host
// program: before it glog complains, and after it glog writes files. A sink needs neither.
class StandardError final : public google::LogSink {
 public:
  using LogSink::send;
  void send(google::LogSeverity severity, const char* /*path*/, const char* file, int line,
            const google::LogMessageTime& time, const char* message, size_t length) override {
    const std::string text = ToString(severity, file, line, time, message, length) + '\n';
    std::fwrite(text.data(), 1, text.size(), stderr);  // In one piece, so that ranks' lines do not mix.
  }
};

}  // namespace

void log_line(Severity severity, std::string_view message, std::source_location where) {
  StandardError sink;
  google::LogMessage(where.file_name(), static_cast<int>(where.line()),
                     severity == Severity::warning ? google::GLOG_WARNING : google::GLOG_INFO, &sink, false)
          .stream()
      << message;
}

}  // namespace oneflow::detail
