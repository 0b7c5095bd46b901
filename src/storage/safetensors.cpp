#include "storage/safetensors.h"

#include <algorithm>
#include <array>
#include <bit>
#include <nlohmann/json.hpp>

#include "storage/json_file.h"

namespace vitrail {
namespace {

static_assert(std::endian::native == std::endian::little, "safetensors files are little-endian");

constexpr int64_t length_bytes = 8;
constexpr std::uint64_t longest_header = 100'000'000;  // The format's own limit.
constexpr std::string_view metadata_key = "__metadata__";

struct TypeName {
  DType type;
  std::string_view name;
};
constexpr std::array<TypeName, 13> type_names{{{DType::f64, "F64"},
                                               {DType::f32, "F32"},
                                               {DType::f16, "F16"},
                                               {DType::bf16, "BF16"},
                                               {DType::i64, "I64"},
                                               {DType::i32, "I32"},
                                               {DType::i16, "I16"},
                                               {DType::i8, "I8"},
                                               {DType::u64, "U64"},
                                               {DType::u32, "U32"},
                                               {DType::u16, "U16"},
                                               {DType::u8, "U8"},
                                               {DType::boolean, "BOOL"}}};

struct Entry {
  std::string name;
  DType type = DType::f32;
  std::vector<int64_t> shape;
  std::pair<int64_t, int64_t> offsets;  ///< From the end of the header.
};

Entry parse_entry(const Path& path, const std::string& name, const Json& fields) {
  const auto type_name = fields.at("dtype").get<std::string>();
  const auto* known = std::ranges::find(type_names, type_name, &TypeName::name);
  if (known == type_names.end()) {
    reject("{}: tensor '{}' has the unsupported type {}", path.string(), name, type_name);
  }
  Entry entry{name, known->type, fields.at("shape").get<std::vector<int64_t>>(),
              fields.at("data_offsets").get<std::pair<int64_t, int64_t>>()};

  const auto [begin, end] = entry.offsets;
  int64_t bytes = size_of(entry.type);
  bool is_sound = begin >= 0 && end >= begin;
  for (const int64_t extent : entry.shape) {
    is_sound = is_sound && extent >= 0 && !__builtin_mul_overflow(bytes, extent, &bytes);
  }
  if (!is_sound || bytes != end - begin) {
    reject("{} is malformed: the shape and offsets of tensor '{}' disagree", path.string(), name);
  }
  return entry;
}

/// The entries in file order, once they are known to tile the data exactly.
std::vector<Entry> parse_header(const Path& path, std::string_view header, int64_t data_bytes) {
  std::vector<Entry> entries;
  parse_json(path, header, [&](const Json& document) {
    for (const auto& item : document.items()) {
      if (item.key() != metadata_key) entries.push_back(parse_entry(path, item.key(), item.value()));
    }
  });
  std::ranges::sort(entries, {}, &Entry::offsets);
  int64_t covered = 0;
  for (const Entry& entry : entries) {
    if (entry.offsets.first != covered) {
      reject("{} is malformed: tensor '{}' overlaps another or follows a gap", path.string(), entry.name);
    }
    covered = entry.offsets.second;
  }
  if (covered != data_bytes) {
    reject("{} is {}: its tensors take {} bytes, and it holds {}", path.string(),
           covered > data_bytes ? "truncated" : "malformed", covered, data_bytes);
  }
  return entries;
}

}  // namespace

Digest write_safetensors(const Path& path, const NamedTensors& tensors) {
  // Widest elements first, so that every tensor is aligned for readers that map the file.
  std::vector<std::pair<std::string, HostTensor>> ordered(tensors.begin(), tensors.end());
  std::ranges::stable_sort(ordered, std::greater(),
                           [](const auto& named) { return size_of(named.second.type()); });

  Json document{{metadata_key, {{"format", "pt"}}}};  // transformers asks which framework's layout this is.
  std::size_t offset = 0;
  for (const auto& [name, tensor] : ordered) {
    const std::size_t end = offset + tensor.bytes().size();
    document[name] = {{"dtype", std::ranges::find(type_names, tensor.type(), &TypeName::type)->name},
                      {"shape", tensor.shape()},
                      {"data_offsets", {offset, end}}};
    offset = end;
  }
  std::string header = to_json_line(document);
  const int64_t length = round_up(std::ssize(header), length_bytes);
  header.resize(length, ' ');

  std::vector pieces{std::as_bytes(std::span(&length, 1)), std::as_bytes(std::span(header))};
  for (const auto& [name, tensor] : ordered) pieces.emplace_back(tensor.bytes());
  return replace_file(path, pieces);
}

NamedTensors read_safetensors(const Path& path) {
  const InputFile file(path);
  std::uint64_t length = 0;
  file.read(0, std::as_writable_bytes(std::span(&length, 1)));
  if (length > longest_header) reject("{} is not a safetensors file", path.string());
  const int64_t data_start = length_bytes + static_cast<int64_t>(length);
  if (data_start > file.size()) reject("{} is truncated: it ends inside its header", path.string());
  std::string header(length, '\0');
  file.read(length_bytes, std::as_writable_bytes(std::span(header)));

  NamedTensors tensors;
  for (const Entry& entry : parse_header(path, header, file.size() - data_start)) {
    const HostTensor tensor(entry.type, entry.shape);
    file.read(data_start + entry.offsets.first, tensor.bytes());
    tensors.emplace(entry.name, tensor);
  }
  return tensors;
}

}  // namespace vitrail
