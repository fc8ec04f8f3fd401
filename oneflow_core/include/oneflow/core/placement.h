#pragma once

#include <cstddef>
#include <initializer_list>
#include <iosfwd>
#include <string>
#include <string_view>
#include <vector>

#include "oneflow/core/device.h"
#include "oneflow/core/export.h"
#include "oneflow/core/shape.h"

namespace oneflow {

/// The most axes that a grid of ranks can have.
inline constexpr int kMaxGridAxes = 7;
/// The most ranks that a job can have.
inline constexpr int kMaxRanks = 65536;

/// Ranks laid out along one or more axes: `2`, `{0, 1, 2}`, `{{0, 1}, {2, 3}}` or a vector.
class ONEFLOW_API RankGrid {
 public:
  RankGrid(int rank) : ranks_{rank} {}
  /// Throws PlacementError unless the rows have one shape.
  RankGrid(std::initializer_list<RankGrid> rows);
  RankGrid(std::vector<int> ranks);
  RankGrid(const std::vector<std::vector<int>>& rows);
  /// `ranks` in row-major order. Throws PlacementError unless they fill `shape`.
  RankGrid(std::vector<int> ranks, const Shape& shape);

 private:
  friend class Placement;

  void append(const RankGrid& row);

  std::vector<int> ranks_;
  Shape shape_;
};

/// Which ranks hold a global tensor, in which order and on which kind of device. It is one pointer to shared data that
/// never changes, so it is free to copy and compare. Making one needs no running ranks.
class ONEFLOW_API Placement {
 public:
  /// No placement: what a local tensor has.
  Placement() : data_(&kNone) {}
  /// `device` is "cpu" or "cuda"; each rank has its own GPU. Throws PlacementError for any other device, an empty grid,
  /// or a rank that is negative or repeated.
  Placement(std::string_view device, const RankGrid& ranks);
  Placement(DeviceType device, const RankGrid& ranks);

  /// Every rank of the calling thread's world, along one axis.
  static Placement all(std::string_view device = "cpu");
  static Placement all(DeviceType device);

  /// False for a default-constructed one.
  bool defined() const { return !data_->ranks.empty(); }
  /// The kind of device on each rank.
  DeviceType device_type() const { return data_->device; }
  /// The number of ranks along each axis.
  const Shape& grid() const { return data_->grid; }
  /// The ranks, in row-major order of the grid.
  const std::vector<int>& ranks() const { return data_->ranks; }
  /// The number of ranks.
  int size() const { return static_cast<int>(data_->ranks.size()); }
  /// The highest rank in it.
  int max_rank() const { return static_cast<int>(data_->positions.size()) - 1; }

  /// Where `rank` stands in ranks(), or -1.
  int index_of(int rank) const {
    return static_cast<size_t>(rank) < data_->positions.size() ? data_->positions[rank] : -1;
  }
  /// Whether `rank` is one of them.
  bool contains(int rank) const { return index_of(rank) >= 0; }

  /// The same grid on another kind of device.
  Placement on(DeviceType device) const;

  friend bool operator==(const Placement&, const Placement&) = default;

 private:
  struct Data {
    DeviceType device = DeviceType::cpu;
    Shape grid;
    std::vector<int> ranks;
    std::vector<int> positions;
  };
  static const Data kNone;

  const Data* data_;
};

/// Such as "cpu[0, 1]" or "cuda[[0, 1], [2, 3]]". A run of five or more ranks is shortened to "0..7".
ONEFLOW_API std::string to_string(const Placement& placement);
/// Prints to_string.
ONEFLOW_API std::ostream& operator<<(std::ostream& stream, const Placement& placement);

}  // namespace oneflow
