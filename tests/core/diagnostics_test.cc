#include <glog/logging.h>

#include <cstdlib>

#include "oneflow/core/error.h"
#include "oneflow/core/internal/env.h"
#include "oneflow/core/internal/log.h"
#include "support/environment.h"
#include "support/expect.h"
#include "support/files.h"

namespace oneflow::detail {
namespace {

using testing::ScopedVariable;

constexpr const char* kName = "ONEFLOW_TEST_VARIABLE";

TEST(Environment, AnEmptyVariableIsUnset) {
  const ScopedVariable empty(kName, "");
  EXPECT_EQ(env_string(kName), std::nullopt);
  EXPECT_EQ(env_integer(kName, 0, 9), std::nullopt);
  EXPECT_FALSE(env_flag(kName));
  EXPECT_TRUE(env_flag(kName, true));
}

TEST(Environment, ReadsFlags) {
  for (const char* yes : {"1", "true", "ON", "Yes"}) EXPECT_TRUE((ScopedVariable(kName, yes), env_flag(kName)));
  for (const char* no : {"0", "False", "off", "no"}) EXPECT_FALSE((ScopedVariable(kName, no), env_flag(kName, true)));
  const ScopedVariable bad(kName, "maybe");
  EXPECT_ERROR(env_flag(kName), ValueError, R"(ONEFLOW_TEST_VARIABLE is "maybe": expected 1 or 0)");
}

TEST(Environment, ReadsWholeNumbersInRange) {
  EXPECT_EQ((ScopedVariable(kName, "-3"), env_integer(kName, -3, 9)), -3);
  EXPECT_EQ((ScopedVariable(kName, "0.5"), env_number(kName, 0, 9)), 0.5);
  for (const char* text : {"10", "-1", "3s", " 3", "nan", "99999999999999999999"}) {
    const ScopedVariable bad(kName, text);
    EXPECT_ERROR(env_integer(kName, 0, 9), ValueError, "expected an integer from 0 to 9");
    EXPECT_ERROR(env_number(kName, 0, 9), ValueError, kName);
  }
}

TEST(Log, GoesToStandardErrorAloneBeforeAndAfterTheHostInitialisesGlog) {
  const testing::TemporaryFolder folder;
  FLAGS_log_dir = folder.path();
  ::testing::internal::CaptureStderr();
  log_line(Severity::info, "before");
  google::InitGoogleLogging("host");
  log_line(Severity::warning, "after");
  google::ShutdownGoogleLogging();
  EXPECT_THAT(::testing::internal::GetCapturedStderr(),
              ::testing::MatchesRegex("I[^\n]* diagnostics_test.cc:[0-9]+] before\nW[^\n]*] after\n"));
  EXPECT_THAT(folder.names(), ::testing::IsEmpty());
}

}  // namespace
}  // namespace oneflow::detail
