#pragma once

#include <random>
#include <string>

namespace oneflow::testing {

/// `bytes` with up to three bits flipped, bytes replaced, or runs dropped or repeated.
inline std::string damage(std::string bytes, std::mt19937& random) {
  for (auto faults = 1 + random() % 3; faults > 0 && !bytes.empty(); --faults) {
    const size_t at = random() % bytes.size();
    switch (random() % 6) {
      case 0: bytes.erase(at, 1 + random() % 8); break;
      case 1: bytes.insert(at, bytes.substr(at, 1 + random() % 8)); break;
      case 2: bytes[at] = static_cast<char>(random()); break;
      default: bytes[at] = static_cast<char>(bytes[at] ^ (1 << (random() % 8)));
    }
  }
  return bytes;
}

}  // namespace oneflow::testing
