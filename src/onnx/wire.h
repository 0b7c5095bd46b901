#pragma once

#include <fmt/format.h>

#include <algorithm>
#include <protozero/pbf_reader.hpp>
#include <string>
#include <vector>

// Protobuf's encoding. A field is matched by its number and its wire type together, so one of the wrong type
// is skipped, as an unknown field is.

namespace vitrail::onnx {

using Message = protozero::pbf_reader;

constexpr std::uint32_t varint(std::uint32_t field) {
  return protozero::tag_and_type(field, protozero::pbf_wire_type::varint);
}
constexpr std::uint32_t fixed32(std::uint32_t field) {
  return protozero::tag_and_type(field, protozero::pbf_wire_type::fixed32);
}
constexpr std::uint32_t fixed64(std::uint32_t field) {
  return protozero::tag_and_type(field, protozero::pbf_wire_type::fixed64);
}
constexpr std::uint32_t delimited(std::uint32_t field) {
  return protozero::tag_and_type(field, protozero::pbf_wire_type::length_delimited);
}

inline std::string_view read_bytes(Message& message) {
  const protozero::data_view view = message.get_view();
  return {view.data(), view.size()};
}

/// Control characters and broken UTF-8 come back escaped, so that the text is safe in a message.
inline std::string read_text(Message& message) {
  std::string text = message.get_string();
  if (std::ranges::all_of(text, [](unsigned char c) { return c >= ' ' && c <= '~'; })) return text;
  const std::string quoted = fmt::format("{:?}", text);
  return quoted.substr(1, quoted.size() - 2);
}

/// Appends a repeated field's next values, whether they are packed or not.
inline void read_integers(Message& message, std::vector<int64_t>& values) {
  if (message.wire_type() == protozero::pbf_wire_type::varint) {
    values.push_back(message.get_int64());
    return;
  }
  for (const int64_t value : message.get_packed_int64()) values.push_back(value);
}

}  // namespace vitrail::onnx
