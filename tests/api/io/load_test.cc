#include <fmt/core.h>
#include <oneflow/oneflow.h>
#include <sys/stat.h>

#include <limits>

#include "support/damage.h"
#include "support/expect.h"
#include "support/files.h"

namespace oneflow {
namespace {

using namespace std::string_literals;
using testing::data_path;
using ::testing::ElementsAre;
using testing::read_file;

std::string file_with(const std::string& header, const std::string& data = "") {
  const uint64_t length = header.size();
  return std::string(reinterpret_cast<const char*>(&length), sizeof(length)) + header + data;
}

std::string entry(std::string_view name, std::string_view dtype, std::string_view shape, std::string_view offsets) {
  return fmt::format(R"("{}":{{"dtype":"{}","shape":[{}],"data_offsets":[{}]}})", name, dtype, shape, offsets);
}

class Load : public ::testing::Test {
 protected:
  StateDict load_bytes(const std::string& bytes) const { return load(folder.write("model.pth.tar", bytes)); }

  static void expect_path_refused(const std::filesystem::path& path, const std::string& cause) {
    const auto start = ::testing::StartsWith(fmt::format(R"(Cannot load file "{}": )", path.string()));
    EXPECT_THAT([&] { load(path); },
                ::testing::ThrowsMessage<CheckpointError>(::testing::AllOf(start, ::testing::HasSubstr(cause))));
  }
  void expect_refused(const std::string& bytes, const std::string& cause) const {
    expect_path_refused(folder.write("model.safetensors", bytes), cause);
  }
  void expect_entries_refused(const std::string& entries, size_t data_bytes, const std::string& cause) const {
    expect_refused(file_with("{" + entries + "}", std::string(data_bytes, '\0')), cause);
  }

  testing::TemporaryFolder folder;
};

template <class T>
void expect_integers(const StateDict& state) {
  using Limits = std::numeric_limits<T>;
  EXPECT_THAT(state.at(to_string(dtype_of<T>)).template to_vector<T>(),
              ElementsAre(0, 1, 2, 100, Limits::min(), Limits::max()));
}

TEST_F(Load, ReadsEveryDTypeThatPythonWrote) {
  const StateDict state = load(data_path("checkpoints/dtypes.safetensors"));
  ASSERT_EQ(state.size(), 10);
  for (const auto& [name, tensor] : state) {
    EXPECT_EQ(to_string(tensor.dtype()), name);
    EXPECT_EQ(tensor.shape(), Shape({2, 3}));
    if (is_floating_point(tensor.dtype())) {
      EXPECT_THAT(tensor.to_vector<double>(), ElementsAre(0, -1.5, 2.25, 96, INFINITY, -0.125)) << name;
    }
  }
  EXPECT_THAT(state.at("bool").to_vector<bool>(), ElementsAre(true, false, false, true, true, false));
  expect_integers<uint8_t>(state);
  expect_integers<int8_t>(state);
  expect_integers<int16_t>(state);
  expect_integers<int32_t>(state);
  expect_integers<int64_t>(state);
}

TEST_F(Load, TakesScalarsEmptyTensorsAndEmptyMetadata) {
  const StateDict state = load(data_path("checkpoints/shapes.safetensors"));
  EXPECT_EQ(state.at("scalar").dim(), 0);
  EXPECT_EQ(state.at("scalar").item<int>(), 7);
  EXPECT_EQ(state.at("none").shape(), Shape({0}));
  EXPECT_EQ(state.at("no_rows").shape(), Shape({0, 3}));
  EXPECT_THAT(state.at("größe").to_vector<float>(), ElementsAre(1, 1));
  EXPECT_TRUE(load(data_path("checkpoints/nothing.safetensors")).empty());
  EXPECT_TRUE(load_bytes(file_with(R"({"__metadata__":null})")).empty());
}

TEST_F(Load, TakesUnalignedDataAndUnknownFields) {
  const std::string header = "{" + entry("b", "F32", "1", "1,5") +
                             R"(,"a":{"note":{"shape":[-1]},"data_offsets":[0,1],"shape":[],"dtype":"U8"}})";
  const StateDict state = load_bytes(file_with(header, "\x09\x00\x00\xC0\x3F"s));
  EXPECT_EQ(state.at("a").item<int>(), 9);
  EXPECT_EQ(state.at("b").item<float>(), 1.5);
  EXPECT_EQ(state.begin()->first, "b");
}

TEST_F(Load, IsNotMisledByAHeaderLengthThatSpellsASignature) {
  for (const size_t length : {0x0280, 0x8B1F, 0x4D42, 0x3C, 0x7B}) {
    EXPECT_TRUE(load_bytes(file_with("{}" + std::string(length - 2, ' '))).empty());
  }
}

TEST_F(Load, MakesEveryTrueByteOne) {
  const Tensor flags = load_bytes(file_with("{" + entry("a", "BOOL", "3", "0,3") + "}", "\x00\x02\xFF"s)).at("a");
  EXPECT_EQ(std::string(static_cast<const char*>(flags.data_ptr()), 3), "\x00\x01\x01"s);
}

TEST_F(Load, NamesWhatTheFileIsInstead) {
  expect_path_refused(folder / "absent", "No such file");
  expect_path_refused(folder.path(), "it is a folder");
  ASSERT_EQ(mkfifo((folder / "pipe").c_str(), 0600), 0);
  expect_path_refused(folder / "pipe", "not a regular file");
  expect_refused("", "it is empty");
  expect_refused("version https://git-lfs.github.com/spec/v1\noid sha256:4d7a\nsize 102469840\n", "Git LFS pointer");
  expect_refused("\n<!DOCTYPE html><html><title>404</title></html>", "HTML page");
  expect_refused(R"({"model_type":"resnet"})", "JSON text with no weight_map");
  expect_refused("Entry not found", "unknown format");
  expect_path_refused(data_path("images/baseline.jpg"), "JPEG image");
  expect_refused(std::string(4096, '\0'), "unfinished download");
}

TEST_F(Load, SaysCutOffWhereverTheCutIs) {
  const std::string whole = read_file(data_path("checkpoints/dtypes.safetensors"));
  for (size_t size = 1; size < whole.size(); ++size) expect_refused(whole.substr(0, size), "cut off");
}

TEST_F(Load, ChecksShapesBeforeAllocating) {
  expect_entries_refused(entry("a", "F32", "1000000,1000000", "0,4"), 4, "needs 4000000000000 bytes");
  expect_entries_refused(entry("a", "U8", "4000000000000", "0,4000000000000"), 4, "cut off");
  expect_entries_refused(entry("a", "F32", "4294967296,4294967296", "0,0"), 0, "impossibly large");
  expect_entries_refused(entry("a", "F32", "1,1,1,1,1,1,1,1,1", "0,4"), 4, "more than 8 dims");
  for (const char* shape : {"-1", "1.0", "\"1\"", "[1]", "null", "9223372036854775808"}) {
    expect_entries_refused(entry("a", "F32", shape, "0,4"), 4, R"(tensor "a" has a bad "shape")");
  }
  expect_path_refused(data_path("checkpoints/float8.safetensors"), R"("scale" has the unsupported dtype "F8_E4M3")");
}

TEST_F(Load, ChecksRanges) {
  const std::string first = entry("a", "U8", "4", "0,4") + ",";
  expect_entries_refused(first + entry("b", "U8", "4", "2,6"), 6, R"(tensors "a" and "b" overlap)");
  expect_entries_refused(first + entry("b", "U8", "4", "0,4"), 4, "overlap");
  expect_entries_refused(first + entry("a", "U8", "4", "4,8"), 8, R"(duplicate entry "a")");
  expect_entries_refused(first + entry("b", "U8", "4", "6,10"), 10, "gap of 2 bytes");
  expect_entries_refused(first + entry("b", "U8", "4", "4,8"), 11, "3 stray bytes");
  expect_entries_refused(entry("a", "U8", "4", "4,0"), 4, "ends before it begins");
  for (const char* offsets : {"", "4", "0,4,4", "-4,0"}) {
    expect_entries_refused(entry("a", "U8", "4", offsets), 4, R"(bad "data_offsets")");
  }
}

TEST_F(Load, ChecksTheHeader) {
  expect_entries_refused(R"("a":)", 0, "JSON is invalid");
  expect_entries_refused("\"\xFF\":{}", 0, "JSON is invalid");
  expect_entries_refused(R"("a":[])", 0, "not described by a JSON object");
  expect_entries_refused(R"("a\nb":{"dtype":"U8"})", 0, R"(tensor "a\nb" has no "shape")");
  expect_entries_refused(R"("a":{"dtype":4})", 0, R"(bad "dtype")");
  expect_entries_refused(R"("a":{"shape":[1],"shape":[2]})", 0, R"(duplicate "shape")");
  expect_entries_refused(R"("__metadata__":)" + std::string(1'000'000, '['), 0, "nested more than 16 levels");
  expect_refused("\0\0\0\0\1\0\0\0{}"s, "over the limit of 100000000");
}

TEST_F(Load, GivesTensorsOrACheckpointErrorForAnyDamage) {
  const std::string whole = read_file(data_path("checkpoints/dtypes.safetensors"));
  std::mt19937 random(::testing::UnitTest::GetInstance()->random_seed() * GTEST_FLAG_GET(shuffle));
  for (int round = 0; round < 2000; ++round) {
    try {
      load_bytes(testing::damage(whole, random));
    } catch (const CheckpointError& error) {
      EXPECT_THAT(error.what(), ::testing::Not(::testing::HasSubstr("\n")));
    }
  }
}

}  // namespace
}  // namespace oneflow
