#include "cpu/team.h"

#include <algorithm>

#include "cpu/parallel.h"

namespace oneflow::detail::cpu {
namespace {

using namespace std::chrono_literals;
using Clock = TeamLedger::Clock;

constexpr Clock::duration kLeastStall = 500us;  // Waking a sleeping thread takes less.
constexpr Clock::duration kMostStall = 4ms;     // So that one hiccup, however long, decides nothing.
constexpr Clock::duration kMostDebt = 10ms;
constexpr Clock::duration kFirstPause = 50ms;
constexpr Clock::duration kLongestPause = 1s;

constinit thread_local TeamLedger ledger;

}  // namespace

void TeamLedger::enter(Clock::time_point start, Clock::time_point end, Clock::duration alone) {
  const Clock::duration loss = end - start - alone;
  if (loss > Clock::duration() && loss < kLeastStall) return;
  debt_ = std::max(debt_ + std::min(loss, kMostStall), Clock::duration());
  if (debt_ < kMostDebt) return;
  const bool has_relapsed = end - alone_until_ < kLongestPause;
  pause_ = std::clamp(has_relapsed ? 2 * pause_ : kFirstPause, kFirstPause, kLongestPause);
  alone_until_ = end + pause_;
  debt_ = kMostDebt / 2;
}

void run_parts(int parts, void (*run)(const void* body, int part), const void* body) {
  const Clock::time_point start = Clock::now();
  if (ledger.works_alone(start)) {
    for (int part = 0; part < parts; ++part) run(body, part);
    return;
  }
  // Parts are about equal, and the quickest is the least likely to have been interrupted.
  Clock::rep quickest = Clock::duration::max().count();
  // The team keeps its full size: libgomp ends the spare threads of a smaller one, and must then start them again.
#pragma omp parallel for schedule(static, 1) reduction(min : quickest)
  for (int part = 0; part < parts; ++part) {
    const Clock::time_point begin = Clock::now();
    run(body, part);
    quickest = std::min(quickest, (Clock::now() - begin).count());
  }
  ledger.enter(start, Clock::now(), Clock::duration(quickest * parts));
}

}  // namespace oneflow::detail::cpu
