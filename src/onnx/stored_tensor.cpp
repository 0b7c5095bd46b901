#include "onnx/stored_tensor.h"

#include <array>
#include <charconv>
#include <cstring>

#include "onnx/wire.h"
#include "support/error.h"

namespace vitrail::onnx {
namespace {

static_assert(std::endian::native == std::endian::little, "ONNX stores elements with their low bytes first");

constexpr int64_t most_densified_bytes = int64_t{1} << 32U;

struct ElementType {
  std::string_view name;
  std::optional<DType> type;
};

constexpr auto element_types = std::to_array<ElementType>({{"undefined"},
                                                           {"float", DType::f32},
                                                           {"uint8", DType::u8},
                                                           {"int8", DType::i8},
                                                           {"uint16", DType::u16},
                                                           {"int16", DType::i16},
                                                           {"int32", DType::i32},
                                                           {"int64", DType::i64},
                                                           {"string"},
                                                           {"bool", DType::boolean},
                                                           {"float16", DType::f16},
                                                           {"double", DType::f64},
                                                           {"uint32", DType::u32},
                                                           {"uint64", DType::u64},
                                                           {"complex64"},
                                                           {"complex128"},
                                                           {"bfloat16", DType::bf16},
                                                           {"float8e4m3fn"},
                                                           {"float8e4m3fnuz"},
                                                           {"float8e5m2"},
                                                           {"float8e5m2fnuz"},
                                                           {"uint4"},
                                                           {"int4"},
                                                           {"float4e2m1"},
                                                           {"float8e8m0"},
                                                           {"uint2"},
                                                           {"int2"},
                                                           {"float6e2m3"},
                                                           {"float6e3m2"}});

bool is_known(int64_t code) { return code >= 0 && code < std::ssize(element_types); }

/// The places where a TensorProto may keep its elements.
struct Payload {
  std::optional<std::string_view> raw;
  std::string reals;              ///< The bytes of floats or doubles.
  std::vector<int64_t> integers;  ///< Integers, booleans, or the bits of 16-bit floats.
  bool is_external = false;
  std::map<std::string, std::string> external;
};

template <class T>
void append_bytes(std::string& bytes, T value) {
  bytes.append(reinterpret_cast<const char*>(&value), sizeof value);
}

std::pair<std::string, std::string> parse_entry(Message message) {
  std::pair<std::string, std::string> entry;
  while (message.next()) {
    switch (message.tag_and_type()) {
      case delimited(1): entry.first = read_text(message); break;
      case delimited(2): entry.second = read_text(message); break;
      default: message.skip();
    }
  }
  return entry;
}

Bytes external_bytes(Payload& payload, int64_t expected, ExternalData& external) {
  const auto number = [&](const std::string& key, int64_t value) {
    const std::string& text = payload.external[key];
    const auto [end, failure] = std::from_chars(text.data(), text.data() + text.size(), value);
    if (!text.empty() && (failure != std::errc() || end != text.data() + text.size() || value < 0))
      reject("its external data has the {} \"{}\"", key, text);
    return value;
  };
  const std::string& location = payload.external["location"];
  const Bytes& file = external.file(location);
  const int64_t offset = number("offset", 0);
  const int64_t length = number("length", expected);
  if (offset > file.size || length > file.size - offset)
    reject("external data \"{}\" has {} bytes, too few for {} at offset {}", location, file.size, length,
           offset);
  return {{file.data, file.data.get() + offset}, length};
}

Bytes element_bytes(Payload& payload, DType type, int64_t expected, ExternalData& external) {
  if (payload.is_external) return external_bytes(payload, expected, external);
  if (payload.raw) return Bytes::copy_of(*payload.raw);
  if (type == DType::f32 || type == DType::f64) return Bytes::copy_of(payload.reals);
  std::string narrowed;
  for (const int64_t& value : payload.integers)
    narrowed.append(reinterpret_cast<const char*>(&value), size_of(type));
  return Bytes::copy_of(narrowed);
}

/// Runs `decode` on a tensor of a supported type, and names the tensor in its errors.
template <class Decode>
void fill(StoredTensor& tensor, const Decode& decode) {
  const std::optional<DType> type = element_type(tensor.code);
  if (!type) return;
  try {
    const int64_t expected = checked_byte_count(*type, tensor.shape);
    tensor.bytes = decode(*type, expected);
    if (tensor.bytes.size != expected) {
      reject("it has {} bytes, and {}[{}] takes {}", tensor.bytes.size, name_of(*type),
             fmt::join(tensor.shape, ", "), expected);
    }
  } catch (const UserError& error) {
    reject("tensor \"{}\": {}", tensor.name, error.what());
  }
}

/// `indices` holds a row-major position for each value, or a row of coordinates.
Bytes densify(const HostTensor& values, const HostTensor& indices, const std::vector<int64_t>& shape) {
  const auto dense = std::make_shared<HostTensor>(values.type(), shape);
  const std::vector<int64_t> extents = indices.shape().size() == 2 ? shape : std::vector{dense->size()};
  if (indices.size() != values.size() * std::ssize(extents)) reject("its indices do not match its values");
  const int width = size_of(values.type());
  auto coordinate = indices.elements<int64_t>().begin();
  for (int64_t value = 0; value < values.size(); ++value) {
    int64_t position = 0;
    for (const int64_t extent : extents) {
      if (*coordinate < 0 || *coordinate >= extent) reject("its index {} is out of range", *coordinate);
      position = (position * extent) + *coordinate++;
    }
    std::memcpy(dense->data() + (position * width), values.data() + (value * width), width);
  }
  return {{dense, dense->data()}, dense->size() * width};
}

}  // namespace

std::optional<DType> element_type(int64_t code) {
  return is_known(code) ? element_types[code].type : std::nullopt;
}

std::string element_type_name(int64_t code) {
  return is_known(code) ? std::string(element_types[code].name) : fmt::format("type {}", code);
}

HostTensor StoredTensor::load() const {
  const DType type = element_type(code).value();
  const bool aligned = reinterpret_cast<std::uintptr_t>(bytes.data.get()) % size_of(type) == 0;
  if (aligned && type != DType::boolean) return {type, shape, std::const_pointer_cast<std::byte>(bytes.data)};
  HostTensor copy(type, shape);
  std::copy_n(bytes.data.get(), bytes.size, copy.data());
  if (type == DType::boolean) {
    for (std::uint8_t& element : copy.elements<std::uint8_t>()) element = element != 0 ? 1 : 0;
  }
  return copy;
}

StoredTensor parse_tensor(std::string_view message, ExternalData& external) {
  StoredTensor tensor;
  Payload payload;
  for (Message fields(message.data(), message.size()); fields.next();) {
    switch (fields.tag_and_type()) {
      case varint(1):
      case delimited(1): read_integers(fields, tensor.shape); break;
      case varint(2): tensor.code = fields.get_int64(); break;
      case fixed32(4): append_bytes(payload.reals, fields.get_float()); break;
      case fixed64(10): append_bytes(payload.reals, fields.get_double()); break;
      case delimited(4):
      case delimited(10): payload.reals += fields.get_bytes(); break;
      case varint(5):
      case varint(7):
      case varint(11):
      case delimited(5):
      case delimited(7):
      case delimited(11): read_integers(fields, payload.integers); break;
      case delimited(8): tensor.name = read_text(fields); break;
      case delimited(9): payload.raw = read_bytes(fields); break;
      case delimited(13): payload.external.insert(parse_entry(fields.get_message())); break;
      case varint(14): payload.is_external = fields.get_int64() == 1; break;
      default: fields.skip();
    }
  }
  fill(tensor,
       [&](DType type, int64_t expected) { return element_bytes(payload, type, expected, external); });
  return tensor;
}

StoredTensor parse_sparse_tensor(std::string_view message, ExternalData& external) {
  StoredTensor values;
  StoredTensor indices;
  std::vector<int64_t> shape;
  for (Message fields(message.data(), message.size()); fields.next();) {
    switch (fields.tag_and_type()) {
      case delimited(1): values = parse_tensor(read_bytes(fields), external); break;
      case delimited(2): indices = parse_tensor(read_bytes(fields), external); break;
      case varint(3):
      case delimited(3): read_integers(fields, shape); break;
      default: fields.skip();
    }
  }
  StoredTensor tensor{values.name, values.code, shape};
  fill(tensor, [&](DType, int64_t expected) {
    if (element_type(indices.code) != DType::i64) reject("its indices must be int64");
    if (expected > most_densified_bytes) reject("it is sparse, and too large to store densely");
    return densify(values.load(), indices.load(), shape);
  });
  return tensor;
}

}  // namespace vitrail::onnx
