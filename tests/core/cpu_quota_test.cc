#include "oneflow/core/internal/cpu_quota.h"

#include <gtest/gtest.h>

#include "support/files.h"

namespace oneflow::testing {
namespace {

TEST(CpuQuota, ReadsBothVersionsOfControlGroups) {
  const TemporaryFolder root;
  EXPECT_EQ(detail::cpu_quota(root.path()), std::nullopt);
  root.write("cpu.max", "max 100000\n");
  EXPECT_EQ(detail::cpu_quota(root.path()), std::nullopt);
  root.write("cpu.max", "250000 100000\n");
  EXPECT_EQ(detail::cpu_quota(root.path()), 3);

  std::filesystem::remove(root / "cpu.max");
  std::filesystem::create_directory(root / "cpu");
  root.write("cpu/cpu.cfs_period_us", "100000\n");
  root.write("cpu/cpu.cfs_quota_us", "-1\n");
  EXPECT_EQ(detail::cpu_quota(root.path()), std::nullopt);
  root.write("cpu/cpu.cfs_quota_us", "10000\n");
  EXPECT_EQ(detail::cpu_quota(root.path()), 1);
}

}  // namespace
}  // namespace oneflow::testing
