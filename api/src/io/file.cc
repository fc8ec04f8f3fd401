#include "io/file.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <random>
#include <system_error>

#include "io/content.h"
#include "oneflow/core/internal/check.h"

namespace oneflow::detail {
namespace {

namespace fs = std::filesystem;

void require_success(bool succeeded) {
  if (!succeeded) throw IoError(std::generic_category().message(errno));
}

void require_regular(const struct stat& status) {
  require<IoError>(!S_ISDIR(status.st_mode), "it is a folder, not a file");
  require<IoError>(S_ISREG(status.st_mode), "it is a pipe or a device, not a regular file");
}

// A rename replaces whatever has the name, so links are followed first, and devices are refused.
fs::path replaceable_target(const fs::path& path) {
  require<IoError>(!path.empty(), "the path is empty");
  struct stat status = {};
  if (::stat(path.c_str(), &status) == 0) require_regular(status);
  std::error_code error;
  fs::path target = fs::weakly_canonical(fs::path(".") / path, error);
  require<IoError>(!error, "{}", error.message());
  require<IoError>(fs::is_directory(target.parent_path(), error), R"(there is no folder "{}")",
                   target.parent_path().string());
  return target;
}

// Beside the target, since a rename cannot cross file systems.
fs::path temporary_beside(const fs::path& target) {
  std::random_device random;
  return target.parent_path() / fmt::format(".oneflow-{:08x}{:08x}.tmp", random(), random());
}

}  // namespace

Descriptor::Descriptor(int result) : value_(result) { require_success(result >= 0); }

Descriptor::~Descriptor() { ::close(value_); }

// Without O_NONBLOCK, opening a pipe would wait for its writer.
InputFile::InputFile(const fs::path& path) : descriptor_(::open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK)) {
  struct stat status = {};
  require_success(::fstat(descriptor_.get(), &status) == 0);
  require_regular(status);
  require<IoError>(status.st_size > 0, "it is empty");
  size_ = static_cast<uint64_t>(status.st_size);
}

void InputFile::read(uint64_t offset, void* destination, size_t count) const {
  for (size_t done = 0; done < count;) {
    const ssize_t got = TEMP_FAILURE_RETRY(
        ::pread(descriptor_.get(), static_cast<char*>(destination) + done, count - done, offset + done));
    require_success(got >= 0);
    require<IoError>(got > 0, "it was cut off while being read");
    done += static_cast<size_t>(got);
  }
}

std::string InputFile::head() const {
  std::string bytes(std::min<uint64_t>(size_, kHeadBytes), '\0');
  read(0, bytes.data(), bytes.size());
  return bytes;
}

AtomicFile::AtomicFile(const fs::path& path)
    : target_(replaceable_target(path)),
      temporary_(temporary_beside(target_)),
      descriptor_(::open(temporary_.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666)) {
  // A private file stays private. The result is ignored since some file systems have no permissions.
  struct stat status = {};
  if (::stat(target_.c_str(), &status) == 0) ::fchmod(descriptor_.get(), status.st_mode & 0777);
}

AtomicFile::~AtomicFile() {
  if (!committed_) ::unlink(temporary_.c_str());
}

void AtomicFile::write(const void* data, size_t count) {
  for (size_t done = 0; done < count;) {
    const ssize_t put =
        TEMP_FAILURE_RETRY(::write(descriptor_.get(), static_cast<const char*>(data) + done, count - done));
    require_success(put >= 0);
    done += static_cast<size_t>(put);
  }
}

void AtomicFile::seek(uint64_t offset) {
  require_success(::lseek(descriptor_.get(), static_cast<off_t>(offset), SEEK_SET) >= 0);
}

void AtomicFile::commit() {
  const Descriptor folder(::open(target_.parent_path().c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
  require_success(::fsync(descriptor_.get()) == 0);
  require_success(::rename(temporary_.c_str(), target_.c_str()) == 0);
  committed_ = true;
  require_success(::fsync(folder.get()) == 0 || errno == EINVAL);  // EINVAL: a file system that cannot sync folders.
}

}  // namespace oneflow::detail
