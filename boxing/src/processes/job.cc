#include "processes/job.h"

#include <unistd.h>

#include "oneflow/core/internal/check.h"
#include "oneflow/core/internal/env.h"
#include "processes/address.h"

namespace oneflow::detail {
namespace {

constexpr size_t kLongestId = 1024;

// FNV-1a, since every machine must get the same number.
uint64_t hash_of(std::string_view text) {
  uint64_t hash = 0xcbf29ce484222325;
  for (const char letter : text) hash = (hash ^ static_cast<unsigned char>(letter)) * 0x100000001b3;
  return hash;
}

std::string text_of(const char* variable) { return env_string(variable).value_or(""); }

std::string job_id(Starter starter) {
  if (const auto id = env_string("ONEFLOW_JOB_ID")) return *id;
  if (starter == Starter::variables) return text_of("TORCHELASTIC_RUN_ID");
  if (starter == Starter::slurm) return text_of("SLURM_JOB_ID") + "." + text_of("SLURM_STEP_ID");
  return env_string("PMIX_NAMESPACE").value_or(text_of("OMPI_MCA_ess_base_jobid"));
}

// "gpu[03-05,9]-ib,cpu1" starts with gpu03-ib.
std::string first_host(std::string_view list) {
  std::string host;
  while (!list.empty() && list[0] != ',') {
    const size_t close = list[0] == '[' ? list.find(']') : 0;
    if (close == std::string_view::npos) break;
    host += close == 0 ? list.substr(0, 1) : list.substr(1, list.find_first_of("-,]") - 1);
    list.remove_prefix(close + 1);
  }
  return host;
}

std::string chosen_interface_host() {
  for (const char* variable : {"ONEFLOW_SOCKET_IFNAME", "GLOO_SOCKET_IFNAME"}) {
    const auto names = env_string(variable);
    if (!names) continue;
    std::string host = host_of_interface(names->substr(0, names->find(',')));
    require<ValueError>(!host.empty(), R"({} is "{}", but no interface of that name has an address)", variable, *names);
    return host;
  }
  return {};
}

}  // namespace

std::string Job::socket_name() const { return fmt::format("oneflow-{:016x}", hash_of(id)); }

Job job_from_environment(const RankIdentity& identity) {
  Job job;
  job.id = job_id(identity.starter);
  require<ValueError>(job.id.size() <= kLongestId, "the job's id is longer than {} bytes", kLongestId);
  job.master_host = text_of("MASTER_ADDR");
  job.is_on_one_machine = identity.local_world_size == identity.world_size || job.master_host == "localhost" ||
                          job.master_host == kLoopback || job.master_host == "::1";
  if (!job.is_on_one_machine) job.interface_host = chosen_interface_host();

  int64_t port = env_integer("MASTER_PORT", 1, 65535).value_or(0);  // 0 is none.
  if (port && env_string("TORCHELASTIC_RUN_ID")) {                  // torchrun's own store holds that port.
    job.id += fmt::format(" at port {}", port);
    port = 0;
  }
  if (const auto chosen = env_integer("ONEFLOW_RENDEZVOUS_PORT", 1, 65535)) port = *chosen;
  require<ValueError>(port || !job.id.empty() || identity.starter != Starter::variables,
                      "WORLD_SIZE is {}, but MASTER_PORT is not set", identity.world_size);

  if (job.is_on_one_machine) {
    if (!port && job.id.empty()) job.id = fmt::format("children of {}", getppid());
    job.master_host = port ? kLoopback : "";
    job.master_port = static_cast<int>(port);
    return job;
  }
  if (job.master_host.empty() && identity.starter == Starter::slurm) {
    job.master_host = first_host(text_of("SLURM_STEP_NODELIST"));
  }
  require<ValueError>(!job.master_host.empty(), "MASTER_ADDR is not set; it names the machine of rank 0");
  // Below the ports that Linux hands out, and torchrun's default.
  constexpr int kFirstDerivedPort = 20000;
  constexpr int kDerivedPorts = 9000;
  job.master_port = static_cast<int>(port ? port : kFirstDerivedPort + hash_of(job.id) % kDerivedPorts);
  return job;
}

}  // namespace oneflow::detail
