// The memory is a sparse file with no name, which other processes open through its creator's /proc entry.
#include "nccl/wires.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cstring>
#include <string>

#include "stand_ins/machine.h"

namespace oneflow::emulation {
namespace {

struct Name {
  pid_t creator;
  int file;
};

Name name_in(const ncclUniqueId& id) {
  Name name;
  std::memcpy(&name, &id, sizeof name);
  return name;
}

}  // namespace

ncclUniqueId Wires::create() {
  const Name name{getpid(), memfd_create("emulated NCCL", MFD_CLOEXEC)};
  expect(ftruncate(name.file, sizeof(Shared)) == 0, "there is no shared memory for NCCL");
  ncclUniqueId id = {};
  std::memcpy(&id, &name, sizeof name);
  return id;
}

// A rank that comes after the creator has given up gets memory of its own, and waits in vain as it would in NCCL.
Wires::Wires(const ncclUniqueId& id) {
  const Name name = name_in(id);
  const std::string path = "/proc/" + std::to_string(name.creator) + "/fd/" + std::to_string(name.file);
  const int file = open(path.c_str(), O_RDWR | O_CLOEXEC);
  const int flags = MAP_NORESERVE | (file < 0 ? MAP_PRIVATE | MAP_ANONYMOUS : MAP_SHARED);
  void* memory = mmap(nullptr, sizeof(Shared), PROT_READ | PROT_WRITE, flags, file, 0);
  expect(memory != MAP_FAILED, "NCCL's shared memory cannot be mapped");
  if (file >= 0) close(file);
  shared_ = static_cast<Shared*>(memory);
}

void Wires::forget(const ncclUniqueId& id) { close(name_in(id).file); }

Wires::~Wires() { munmap(shared_, sizeof(Shared)); }

}  // namespace oneflow::emulation
