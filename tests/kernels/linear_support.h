#pragma once

#include <gtest/gtest.h>
#include <omp.h>

#include <algorithm>

#include "support/dice.h"

namespace oneflow::detail::cpu {

using oneflow::testing::Dice;

/// Runs `body` with teams of several sizes, of which some divide nothing evenly.
template <class Body>
void with_each_team(const Body& body) {
  const int before = omp_get_max_threads();
  for (const int threads : {1, 2, 3, 7}) {
    SCOPED_TRACE(::testing::Message() << threads << " threads");
    omp_set_num_threads(threads);
    body();
  }
  omp_set_num_threads(before);
}

}  // namespace oneflow::detail::cpu
