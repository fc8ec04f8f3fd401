#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "oneflow/core/device.h"

// NVIDIA GPUs. Whatever needs one throws DeviceError, with the reason, where it cannot be had.

namespace oneflow::detail {
class GpuStream;
class GpuEvent;
class GpuGraph;
}  // namespace oneflow::detail

namespace oneflow::cuda {

/// How many GPUs can be used: 0 without the back end, NVIDIA's libraries or the driver.
ONEFLOW_API int device_count();
/// Whether there is at least one.
inline bool is_available() { return device_count() > 0; }

/// What kind of GPU a device is.
struct DeviceProperties {
  std::string name;
  int major = 0;  ///< The compute capability is major.minor.
  int minor = 0;
  int multiprocessors = 0;
  size_t total_memory = 0;  ///< In bytes.
};

ONEFLOW_API DeviceProperties device_properties(Device device = "cuda");  ///< Asks the driver.

/// One line of `oneflow doctor`.
struct Finding {
  std::string subject;
  std::string value;
};

/// What was built, what was found, and why a GPU cannot be used.
ONEFLOW_API std::vector<Finding> diagnose();

/// Waits for all work on `device`. Like reading a value, it throws what this thread's kernels have found wrong.
ONEFLOW_API void synchronize(Device device = "cuda");

/// How convolutions and matrix products are computed, on all threads. The defaults are PyTorch's.
struct MathOptions {
  bool tf32_convolution = true;  ///< Lets float32 operands be rounded to 10 bits, for the tensor cores.
  bool tf32_matmul = false;      ///< The same for matmul and linear.
  bool deterministic = false;    ///< Uses only algorithms that repeat bit for bit. It overrides `benchmark`.
  bool benchmark = false;        ///< Times cuDNN's algorithms on each new shape, and does not go by its heuristic.
};

ONEFLOW_API MathOptions math_options();                         ///< Those in force.
ONEFLOW_API void set_math_options(const MathOptions& options);  ///< For ops queued from now on.

class Event;

/// A handle to a queue of work on one GPU. Memory is never reused too early, whichever streams a tensor is used on;
/// ordering a read after another stream's write is the caller's part.
class ONEFLOW_API Stream {
 public:
  /// A new stream.
  explicit Stream(Device device = "cuda");
  /// The one on which the calling thread queues ops. Outside a StreamGuard all threads share one.
  static Stream current(Device device = "cuda");

  Device device() const;  ///< Its GPU.
  /// The cudaStream_t, for kernels of one's own.
  void* native_handle() const;

  /// Marks the work queued so far.
  Event record() const;
  /// Holds later work back until `event`, of any GPU, has happened. The host does not wait.
  void wait(const Event& event) const;
  /// Waits for this stream, and throws as cuda::synchronize does.
  void synchronize() const;

  friend bool operator==(const Stream&, const Stream&) = default;

 private:
  friend class StreamGuard;

  explicit Stream(std::shared_ptr<detail::GpuStream> stream) : stream_(std::move(stream)) {}

  std::shared_ptr<detail::GpuStream> stream_;
};

/// A point in a stream's work.
class ONEFLOW_API Event {
 public:
  /// Whether the GPU has passed it.
  bool query() const;
  void synchronize() const;  ///< Waits until it has.
  /// Waits for both events, and gives the GPU's time from this one to `end`. They must be of one GPU.
  double elapsed_ms(const Event& end) const;

 private:
  friend class Stream;

  explicit Event(std::shared_ptr<detail::GpuEvent> event) : event_(std::move(event)) {}

  std::shared_ptr<detail::GpuEvent> event_;
};

/// Makes a stream the calling thread's current one on its GPU, for backward too, until the end of its scope.
class ONEFLOW_API StreamGuard {
 public:
  [[nodiscard]] explicit StreamGuard(Stream stream);
  StreamGuard(const StreamGuard&) = delete;
  StreamGuard& operator=(const StreamGuard&) = delete;
  ~StreamGuard();

 private:
  Stream previous_;
};

/// Options of Graph.
struct GraphOptions {
  Device device = "cuda";
  int eager_runs = 1;  ///< Runs before the capture, in which optimiser state and cuDNN's choices come to exist.
};

/// A step, such as a whole training step, that is captured once and then replayed in one launch.
///
/// A replay repeats the GPU's work on the same memory, with a fresh learning rate and fresh random numbers. No other
/// host code of the step runs again, so give it new data by copy_ into the tensors that it reads.
class ONEFLOW_API Graph {
 public:
  /// Keeps `step`, and runs nothing yet.
  explicit Graph(std::function<void()> step, const GraphOptions& options = {});
  Graph(Graph&&) noexcept;
  Graph& operator=(Graph&&) noexcept;
  ~Graph();

  /// Takes exactly one step, on the current stream: eagerly at first, then by replay. Throws RuntimeError for a step
  /// that cannot be replayed, such as one that reads a value.
  void run();
  /// Whether run() now replays.
  bool is_captured() const { return graph_ != nullptr; }

 private:
  std::function<void()> step_;
  GraphOptions options_;
  std::unique_ptr<detail::GpuGraph> graph_;
};

}  // namespace oneflow::cuda
