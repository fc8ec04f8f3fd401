#pragma once

#include <condition_variable>
#include <deque>
#include <functional>
#include <future>
#include <mutex>
#include <thread>

namespace oneflow::detail {

/// Runs jobs one after another on a thread of its own, which starts with the first. It finishes them before it ends.
class HelperThread {
 public:
  HelperThread() = default;
  HelperThread(const HelperThread&) = delete;
  HelperThread& operator=(const HelperThread&) = delete;
  ~HelperThread();

  /// The future holds what the job throws.
  std::shared_future<void> push(std::function<void()> job);
  /// Waits for all jobs so far.
  void drain();

 private:
  void work();

  std::mutex mutex_;
  std::condition_variable changed_;
  std::deque<std::packaged_task<void()>> jobs_;
  size_t unfinished_ = 0;
  bool is_stopping_ = false;
  std::thread thread_;
};

}  // namespace oneflow::detail
