#include "oneflow/core/internal/check.h"
#include "oneflow/core/internal/context.h"
#include "oneflow/core/internal/env.h"
#include "oneflow/core/placement.h"

namespace oneflow::detail {
namespace {

struct Variables {
  Starter starter;
  const char* rank;
  const char* world_size;
  const char* local_rank;
  const char* local_world_size;
};

// Innermost launcher first: torchrun and mpirun often run inside a Slurm step. A batch script has SLURM_NTASKS too,
// but is a single process, so the step's own count is what tells that srun started this one.
constexpr Variables kLaunchers[] = {
    {Starter::variables, "RANK", "WORLD_SIZE", "LOCAL_RANK", "LOCAL_WORLD_SIZE"},
    {Starter::open_mpi, "OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE", "OMPI_COMM_WORLD_LOCAL_RANK",
     "OMPI_COMM_WORLD_LOCAL_SIZE"},
    {Starter::mpich, "PMI_RANK", "PMI_SIZE", "MPI_LOCALRANKID", "MPI_LOCALNRANKS"},
    {Starter::slurm, "SLURM_PROCID", "SLURM_STEP_NUM_TASKS", "SLURM_LOCALID", nullptr},
};

}  // namespace

RankIdentity identity_from_environment() {
  for (const Variables& names : kLaunchers) {
    const auto world_size = env_integer(names.world_size, 1, kMaxRanks);
    if (!world_size) continue;
    // srun --mpi=pmi2 sets two of MPICH's variables, and says more in its own.
    if (names.starter == Starter::mpich && !env_string(names.local_rank) && env_string("SLURM_STEP_NUM_TASKS"))
      continue;
    const auto rank = env_integer(names.rank, 0, *world_size - 1);
    if (!rank) {
      require<ValueError>(*world_size == 1, "{} is {}, but {} is not set", names.world_size, *world_size, names.rank);
      continue;
    }
    // An interactive shell on a cluster is a step of one task, and a program run from it is free to spawn threads.
    if (*world_size == 1 && names.starter != Starter::variables) break;

    int64_t local_world_size = 0;
    if (names.local_world_size) {
      local_world_size = env_integer(names.local_world_size, 1, *world_size).value_or(0);
    } else if (env_string("SLURM_STEP_NUM_NODES") == "1") {
      local_world_size = *world_size;
    }
    return {.rank = static_cast<int>(*rank),
            .world_size = static_cast<int>(*world_size),
            .local_rank = static_cast<int>(env_integer(names.local_rank, 0, kMaxRanks - 1).value_or(*rank)),
            .local_world_size = static_cast<int>(local_world_size),
            .starter = names.starter};
  }
  return {};
}

const RankIdentity& process_identity() {
  static const RankIdentity identity = identity_from_environment();
  return identity;
}

}  // namespace oneflow::detail
