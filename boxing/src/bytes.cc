#include "bytes.h"

#include <algorithm>

namespace oneflow::detail {
namespace {

LocalTensor over(void* data, size_t size) {
  return {Meta::contiguous({static_cast<int64_t>(size)}, uint8), Storage::wrap(data, size, Device(), nullptr)};
}

}  // namespace

std::vector<std::string> share_bytes(Communicator& link, Exchange round, std::span<const int> senders, int rank,
                                     std::string_view bytes) {
  std::vector<std::string> shared(senders.size());
  std::vector<size_t> sizes(senders.size());
  if (const auto own = std::ranges::find(senders, rank); own != senders.end()) {
    shared[own - senders.begin()] = bytes;
    sizes[own - senders.begin()] = bytes.size();
  }

  const auto spread = [&](const auto& buffer_of) {
    std::vector<Parcel> sends;
    std::vector<Parcel> receives;
    for (size_t index = 0; index < senders.size(); ++index) {
      const LocalTensor buffer = buffer_of(index);
      if (buffer.numel() == 0) continue;
      if (senders[index] != rank) {
        receives.push_back({senders[index], buffer});
        continue;
      }
      for (const int peer : round.group) {
        if (peer != rank) sends.push_back({peer, buffer});
      }
    }
    round.sends = sends;
    round.receives = receives;
    link.exchange(round);
  };
  spread([&](size_t index) { return over(&sizes[index], sizeof(size_t)); });
  if (senders.empty()) return shared;
  for (size_t index = 0; index < senders.size(); ++index) shared[index].resize(sizes[index]);
  spread([&](size_t index) { return over(shared[index].data(), sizes[index]); });
  return shared;
}

}  // namespace oneflow::detail
