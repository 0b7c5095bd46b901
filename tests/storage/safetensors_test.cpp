#include "storage/safetensors.h"

#include <algorithm>

#include "storage/scratch.h"

namespace vitrail {
namespace {

NamedTensors sample_tensors() {
  const NamedTensors tensors{
      {"bytes", HostTensor(DType::u8, {3})},  {"empty", HostTensor(DType::f32, {0, 4})},
      {"half", HostTensor(DType::bf16, {5})}, {"matrix", HostTensor(DType::f32, {2, 3})},
      {"scalar", HostTensor(DType::i64, {})}, {"truth", HostTensor(DType::boolean, {1})}};
  for (const auto& [name, tensor] : tensors) {
    for (int64_t position = 0; position < tensor.size(); ++position) {
      tensor.set(position, static_cast<double>(position + 1));
    }
  }
  return tensors;
}

std::string file_with(const std::string& header, std::size_t data_bytes) {
  const std::uint64_t length = header.size();
  return std::string(reinterpret_cast<const char*>(&length), 8) + header + std::string(data_bytes, '\0');
}

TEST(Safetensors, TensorsComeBackAsTheyWere) {
  const Scratch scratch;
  const NamedTensors written = sample_tensors();
  const Digest digest = write_safetensors(scratch / "file", written);
  EXPECT_EQ(digest, digest_file(scratch / "file"));
  const NamedTensors read = read_safetensors(scratch / "file");
  ASSERT_EQ(read.size(), written.size());
  for (const auto& [name, tensor] : written) {
    EXPECT_EQ(read.at(name).type(), tensor.type()) << name;
    EXPECT_EQ(read.at(name).shape(), tensor.shape()) << name;
    EXPECT_TRUE(std::ranges::equal(read.at(name).bytes(), tensor.bytes())) << name;
  }
}

TEST(Safetensors, EveryTruncationIsRejected) {
  const Scratch scratch;
  write_safetensors(scratch / "whole", sample_tensors());
  const std::string whole = read_file(scratch / "whole");
  for (std::size_t size = 0; size < whole.size(); ++size) {
    EXPECT_THROW(read_safetensors(scratch.write("cut", whole.substr(0, size))), UserError) << size;
  }
}

TEST(Safetensors, ABadHeaderIsNamed) {
  const Scratch scratch;
  const auto reading = [&](const std::string& header, std::size_t data_bytes) {
    return [path = scratch.write("file", file_with(header, data_bytes))] { read_safetensors(path); };
  };
  const auto one = [](const char* type, const char* shape, const char* offsets) {
    return fmt::format(R"({{"t":{{"dtype":"{}","shape":{},"data_offsets":{}}}}})", type, shape, offsets);
  };
  EXPECT_NO_THROW(reading(one("F32", "[2]", "[0,8]"), 8)());
  EXPECT_THAT(reading(one("F32", "[2]", "[0,8]"), 4), rejects("truncated"));
  EXPECT_THAT(reading(one("F32", "[2]", "[0,8]"), 9), rejects("malformed"));
  EXPECT_THAT(reading(one("F32", "[2]", "[4,12]"), 12), rejects("follows a gap"));
  EXPECT_THAT(reading(one("F32", "[3]", "[0,8]"), 8), rejects("disagree"));
  EXPECT_THAT(reading(one("F32", "[-1,-2]", "[0,8]"), 8), rejects("disagree"));
  EXPECT_THAT(reading(one("F32", "[4294967296,4294967296]", "[0,0]"), 0), rejects("disagree"));
  EXPECT_THAT(reading(one("C64", "[1]", "[0,8]"), 8), rejects("unsupported type C64"));
  EXPECT_THAT(reading(R"({"t":{"dtype":"F32"}})", 0), rejects("'shape' not found"));
  EXPECT_THAT(reading("[]", 0), rejects("no JSON object"));
  EXPECT_THAT([&] { read_safetensors(scratch.write("text", "version https://git-lfs")); },
              rejects("not a safetensors file"));
}

}  // namespace
}  // namespace vitrail
