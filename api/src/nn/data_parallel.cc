#include "oneflow/api/nn/data_parallel.h"

#include "nn/reducer.h"
#include "oneflow/core/internal/context.h"
#include "oneflow/functional/internal/random.h"

namespace oneflow::nn {

DataParallelBase::DataParallelBase(std::unique_ptr<Module> module, const DataParallelOptions& options)
    : reducer_(std::make_shared<detail::Reducer>(add_child("module", std::move(module), true), options)) {}

DataParallelBase::NoSync::NoSync(std::shared_ptr<detail::Reducer> reducer)
    : reducer_(std::move(reducer)), previous_(std::exchange(reducer_->syncs, false)) {}

DataParallelBase::NoSync::~NoSync() { reducer_->syncs = previous_; }

// Ranks that were seeded alike would otherwise all drop the same units.
DataParallelBase::Forward::Forward(DataParallelBase& wrapper) : previous_stream_(detail::random_stream) {
  if (detail::grad_mode) wrapper.reducer_->prepare();
  detail::random_stream = static_cast<uint16_t>(wrapper.reducer_->position());
}

DataParallelBase::Forward::~Forward() { detail::random_stream = previous_stream_; }

}  // namespace oneflow::nn
