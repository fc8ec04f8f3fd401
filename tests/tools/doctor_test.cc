#include <gmock/gmock.h>

#include "support/environment.h"
#include "support/program.h"

namespace oneflow::testing {
namespace {

using ::testing::ContainsRegex;
using ::testing::HasSubstr;

std::string doctor(const char* library) {
  const ScopedVariable chosen("ONEFLOW_CUDA_LIBRARY", library);
  const ProgramResult result = run_program({ONEFLOW_COMMAND, "doctor"});
  EXPECT_EQ(result.status, 0) << result.err;
  EXPECT_THAT(result.out, ContainsRegex("cpu: +.*, usable\n"));
  return result.out;
}

TEST(Doctor, NamesAMissingOrUnloadableBackEnd) {
  EXPECT_THAT(doctor("/no/such.so"), HasSubstr("the CUDA back end is missing: there is no /no/such.so"));
  EXPECT_THAT(doctor(ONEFLOW_TEST_DATA "/resnets.jsonl"), HasSubstr("is missing or unusable"));
}

#ifdef ONEFLOW_EMULATION
// ctest hides any GPU, so the real libraries load and find none.
TEST(Doctor, ListsTheRealLibrariesAndSaysWhyThereIsNoGpu) {
  const std::string findings = doctor("");
  EXPECT_THAT(findings, ContainsRegex("cuDNN: +9\\."));
  EXPECT_THAT(findings, ContainsRegex("cuda: +unusable: the NVIDIA driver "));
}

TEST(Doctor, DescribesAUsableGpu) {
  EXPECT_THAT(doctor(ONEFLOW_EMULATION),
              ContainsRegex("cuda:0: +Emulated GPU, compute capability 8.0, 1024 MiB, usable"));
}
#endif

}  // namespace
}  // namespace oneflow::testing
