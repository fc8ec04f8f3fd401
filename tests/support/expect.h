#pragma once

#include <gmock/gmock.h>
#include <gtest/gtest.h>

/// Expects `statement` to throw a `type` whose message holds `text`.
#define EXPECT_ERROR(statement, type, text) \
  EXPECT_THAT([&] { statement; }, ::testing::ThrowsMessage<type>(::testing::HasSubstr(text)))
