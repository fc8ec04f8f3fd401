#include "cpu/random_words.h"

#include <gtest/gtest.h>

#include <vector>

namespace oneflow::detail::cpu {
namespace {

TEST(RandomWords, AreThoseOfPhiloxForAnyCountAndAcrossCarries) {
  for (const RandomDraw draw : {RandomDraw{0, 0}, {UINT64_MAX, UINT64_MAX}, {0x0123456789abcdef, 0xfedcba9876543210}}) {
    for (const uint64_t first : {uint64_t{0}, uint64_t{UINT32_MAX} - 5, uint64_t{UINT64_MAX} - 200}) {
      for (const int64_t blocks : {0, 1, 15, 16, 17, 128}) {
        std::vector<uint32_t> expected;
        for (int64_t block = 0; block < blocks; ++block) {
          const scalar::RandomBits bits = scalar::philox(draw, first + block);
          for (const uint32_t word : bits.words) expected.push_back(word);
        }
        expected.push_back(0);  // Nothing is written past the end.
        std::vector<uint32_t> words(expected.size());
        random_words(draw, first, blocks, words.data());
        EXPECT_EQ(words, expected) << blocks << " blocks from " << first;
      }
    }
  }
}

}  // namespace
}  // namespace oneflow::detail::cpu
