#include "io/safetensors.h"

#include <algorithm>
#include <bit>
#include <span>
#include <tuple>

#include "oneflow/core/internal/check.h"
#include "oneflow/core/internal/meta.h"
#include "oneflow/functional/creation.h"

namespace oneflow::detail::safetensors {
namespace {

static_assert(std::endian::native == std::endian::little, "safetensors data is read and written without swapping");

constexpr uint64_t kLengthBytes = sizeof(uint64_t);

// Since the ranges tile the data exactly, loading never allocates more for tensors than the file's size.
void check_ranges(const std::vector<Entry>& entries, uint64_t data_bytes) {
  std::vector<const Entry*> sorted;
  sorted.reserve(entries.size());
  for (const Entry& entry : entries) sorted.push_back(&entry);
  std::ranges::sort(sorted, {}, [](const Entry* entry) { return std::tuple(entry->begin, entry->end, entry); });

  uint64_t covered = 0;
  for (size_t position = 0; position < sorted.size(); ++position) {
    const Entry& entry = *sorted[position];
    if (entry.begin < covered) {
      fail<CheckpointError>("tensors {} and {} overlap", quote(sorted[position - 1]->name), quote(entry.name));
    }
    if (entry.begin > covered) {
      fail<CheckpointError>("it has a gap of {} bytes before tensor {}", entry.begin - covered, quote(entry.name));
    }
    covered = entry.end;
  }
  require<CheckpointError>(covered <= data_bytes, "it is cut off: its tensors need {} bytes, and it holds {}", covered,
                           data_bytes);
  require<CheckpointError>(covered == data_bytes, "it has {} stray bytes after its last tensor", data_bytes - covered);
}

}  // namespace

Reader::Reader(const InputFile& file) : file_(file) {
  uint64_t header_bytes = 0;
  file.read(0, &header_bytes, kLengthBytes);
  require<CheckpointError>(header_bytes <= kMaxHeaderBytes, "its header claims {} bytes, over the limit of {}",
                           header_bytes, kMaxHeaderBytes);
  data_start_ = kLengthBytes + header_bytes;
  require<CheckpointError>(data_start_ <= file.size(), "it is cut off: its header ends at byte {}, and it has {}",
                           data_start_, file.size());
  std::string header(header_bytes, '\0');
  file.read(kLengthBytes, header.data(), header.size());
  entries_ = parse_header(header);
  check_ranges(entries_, file.size() - data_start_);
}

Tensor Reader::read(const Entry& entry) const {
  Tensor tensor = empty(entry.shape, {.dtype = entry.dtype});
  const std::span bytes(static_cast<uint8_t*>(tensor.data_ptr()), entry.end - entry.begin);
  file_.read(data_start_ + entry.begin, bytes.data(), bytes.size());
  // Kernels read these as C++ bools, for which any other byte is undefined.
  if (entry.dtype == bool_) {
    for (uint8_t& byte : bytes) byte = byte != 0 ? 1 : 0;
  }
  return tensor;
}

void write(const StateDict& state, AtomicFile& file) {
  std::vector<Entry> entries;
  entries.reserve(state.size());
  for (const auto& [name, tensor] : state) {
    if (!tensor.defined()) fail<CheckpointError>("tensor {} is undefined", quote(name));
    entries.push_back({.name = name, .dtype = tensor.dtype(), .shape = tensor.shape()});
  }

  // The header keeps the caller's order. The data has the widest elements first, so all are aligned with no padding.
  std::vector<Entry*> data_order;
  data_order.reserve(entries.size());
  for (Entry& entry : entries) data_order.push_back(&entry);
  std::ranges::sort(data_order, {},
                    [](Entry* entry) { return std::tuple(-static_cast<int>(itemsize(entry->dtype)), entry); });
  uint64_t offset = 0;
  for (Entry* entry : data_order) {
    entry->begin = offset;
    entry->end = offset += checked_byte_size(entry->shape, entry->dtype);
  }

  const std::string header = format_header(entries);
  const uint64_t header_bytes = header.size();
  file.write(&header_bytes, kLengthBytes);
  file.write(header.data(), header.size());
  for (const Entry* entry : data_order) {
    const Tensor dense = state.at(entry->name).detach().to(Device()).contiguous();
    file.write(dense.data_ptr(), entry->end - entry->begin);
  }
}

}  // namespace oneflow::detail::safetensors
