#include "nccl/gpu_queue.h"

#include <algorithm>

#include "ledger.h"
#include "oneflow/core/internal/check.h"
#include "oneflow/core/internal/context.h"

namespace oneflow::detail {

constexpr std::chrono::milliseconds kBetweenLooks(50);

void follow(GpuEvent& event, Device device) { gpu_backend(device).current_stream(device.index())->wait(event); }

GpuQueue::GpuQueue(HostCommunicator& host, int rank, Seconds timeout)
    : host_(host),
      rank_(rank),
      timeout_(timeout),
      device_(rank_device(DeviceType::cuda)),
      nccl_(*gpu_collectives(device_)),
      stream_(gpu_backend(device_).new_stream(device_.index())),
      watchdog_([this] { watch(); }) {}

GpuQueue::~GpuQueue() { close(std::string(kEnded)); }

const GpuQueue::Link& GpuQueue::connect(const GpuCommunicatorId& id, const std::vector<int>& group) {
  call_start_ = Clock::now();
  const auto while_waiting = [this, group] {
    require_sound();
    check_peers(group, call_start_);
  };
  const auto position = static_cast<int>(std::ranges::find(group, rank_) - group.begin());
  std::unique_ptr<GpuCommunicator> nccl;
  with_cause(group,
             [&] { nccl = nccl_.connect({id, static_cast<int>(group.size()), position, *stream_, while_waiting}); });
  const std::lock_guard lock(mutex_);
  links_.push_back({group, std::move(nccl)});
  return links_.back();
}

std::shared_ptr<GpuEvent> GpuQueue::submit(const Link& link, const std::string& call, std::vector<LocalTensor> tensors,
                                           const std::function<void()>& enqueue) {
  require_sound();
  call_start_ = Clock::now();
  stream_->wait(*gpu_backend(device_).current_stream(device_.index())->record());
  std::exception_ptr failure;
  try {
    with_cause(link.group, enqueue);
  } catch (const Error&) {
    failure = std::current_exception();  // Some of the work may be queued, so its tensors are kept all the same.
  }
  std::shared_ptr<GpuEvent> done = stream_->record();

  const std::lock_guard lock(mutex_);
  drop_finished();
  if (calls_.empty()) last_progress_ = call_start_;
  calls_.push_back({&link, call, std::move(tensors), done});
  if (failure_) throw CommError(*failure_);
  if (failure) std::rethrow_exception(failure);
  return done;
}

// NCCL's own errors name no rank, so word from the peers gets a moment to arrive.
void GpuQueue::with_cause(const std::vector<int>& group, const std::function<void()>& call) {
  try {
    call();
  } catch (const CommError& error) {
    if (!std::string_view(error.what()).starts_with("NCCL")) throw;
    std::this_thread::sleep_for(2 * kBetweenLooks);
    require_sound();
    check_peers(group, call_start_);
    throw;
  }
}

// A peer that has ended waited for its own GPU first, so only a failed one leaves a matched call without its partner.
void GpuQueue::check_peers(const std::vector<int>& group, Clock::time_point waiting_since) {
  const bool is_overdue = Clock::now() - waiting_since >= timeout_;
  host_.ledger().check(host_, timeout_, is_overdue);
  std::vector<int> peers = group;
  std::erase(peers, rank_);
  for (const int peer : peers) {
    if (const auto reason = host_.departure_of(peer); reason && *reason != kEnded) throw_left(peer, *reason);
  }
  if (is_overdue) throw_timeout(peers, timeout_);
}

void GpuQueue::drop_finished() {
  while (!calls_.empty() && calls_.front().done->query()) {
    calls_.pop_front();
    last_progress_ = Clock::now();
  }
}

void GpuQueue::watch() {
  nccl_.adopt_thread(device_);
  std::exception_ptr nccl_error;
  std::unique_lock lock(mutex_);
  while (!closed_.wait_for(lock, kBetweenLooks, [&] { return is_closed_; })) {
    try {
      drop_finished();
      if (calls_.empty()) continue;
      check_peers(calls_.front().link->group, last_progress_);
      // NCCL's own errors name no rank, so word from the peers gets one more round to arrive.
      if (nccl_error) std::rethrow_exception(nccl_error);
      try {
        calls_.front().link->nccl->check();
      } catch (const CommError&) {
        nccl_error = std::current_exception();
      }
    } catch (const std::exception& error) {
      const std::string& call = calls_.front().text;
      failure_ = std::string_view(error.what()).starts_with(call) ? error.what() : call + ": " + error.what();
      return abort_links(lock);
    }
  }
}

// Aborting can take long, and the rank's own thread must be able to learn of the failure meanwhile.
void GpuQueue::abort_links(std::unique_lock<std::mutex>& lock) {
  std::vector<GpuCommunicator*> all;
  all.reserve(links_.size());
  for (const Link& link : links_) all.push_back(link.nccl.get());
  lock.unlock();
  nccl_.abort(all);
  lock.lock();
}

void GpuQueue::wait_until_idle() {
  constexpr std::chrono::microseconds kPause(100);
  for (;; std::this_thread::sleep_for(kPause)) {
    const std::lock_guard lock(mutex_);
    if (failure_) throw CommError(*failure_);
    drop_finished();
    if (calls_.empty()) return;
  }
}

void GpuQueue::require_sound() {
  const std::lock_guard lock(mutex_);
  if (failure_) throw CommError(*failure_);
}

void GpuQueue::close(const std::string& reason) {
  {
    const std::lock_guard lock(mutex_);
    if (std::exchange(is_closed_, true)) return;
  }
  closed_.notify_all();
  watchdog_.join();

  nccl_.adopt_thread(device_);
  std::unique_lock lock(mutex_);
  try {
    drop_finished();
    if (!failure_ && (!calls_.empty() || !host_.ledger().is_settled())) failure_ = "this rank " + reason;
  } catch (const Error& error) {
    failure_ = error.what();
  }
  if (failure_) abort_links(lock);
  for (const Link& link : links_) link.nccl->finalize();
  calls_.clear();
}

}  // namespace oneflow::detail
