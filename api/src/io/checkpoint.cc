#include "oneflow/api/io/checkpoint.h"

#include "io/content.h"
#include "io/file.h"
#include "io/safetensors.h"
#include "oneflow/core/internal/check.h"

namespace oneflow {
namespace {

using detail::Content;
using detail::fail;

// Runs `body`. Its errors gain the path, and those about the file become CheckpointErrors.
template <class Body>
auto with_file(std::string_view verb, const std::filesystem::path& path, const Body& body) {
  return detail::in_context(fmt::format(R"(Cannot {} file "{}")", verb, path.string()), [&] {
    try {
      return body();
    } catch (const IoError& error) {
      throw CheckpointError(error.what());
    }
  });
}

void require_safetensors(const detail::InputFile& file) {
  const Content content = detail::recognise(file.head());
  if (content == Content::safetensors) return;
  if (content == Content::zip || content == Content::pickle || content == Content::tar) {
    fail<CheckpointError>(
        "it is {}, as torch.save writes, and only safetensors can be read; export it in Python with "
        R"(safetensors.torch.save_file({{k: v.contiguous() for k, v in state_dict.items()}}, "model.safetensors"))",
        describe(content));
  }
  detail::require<CheckpointError>(file.size() > sizeof(uint64_t), "it is cut off: it has only {} bytes", file.size());
  fail<CheckpointError>("it is {}, not a safetensors file", describe(content));
}

}  // namespace

StateDict load(const std::filesystem::path& path) {
  return with_file("load", path, [&] {
    const detail::InputFile file(path);
    require_safetensors(file);
    const detail::safetensors::Reader reader(file);
    StateDict state;
    for (const auto& entry : reader.entries()) state[entry.name] = reader.read(entry);
    return state;
  });
}

void save(const StateDict& state, const std::filesystem::path& path) {
  with_file("save", path, [&] {
    const std::string extension = path.extension().string();
    detail::require<CheckpointError>(extension != ".pt" && extension != ".pth" && extension != ".bin",
                                     "{} stands for torch.save's format, which cannot be written; use .safetensors",
                                     extension);
    detail::AtomicFile file(path);
    detail::safetensors::write(state, file);
    file.commit();
  });
}

}  // namespace oneflow
