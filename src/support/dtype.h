#pragma once

#include <bit>
#include <cstdint>
#include <string_view>

namespace vitrail {

/// Element types. A boolean takes one byte, 0 or 1.
enum class DType : std::uint8_t { f32, bf16, i64, i32, i16, i8, u8, boolean };

constexpr int size_of(DType type) {
  switch (type) {
    case DType::i64: return 8;
    case DType::f32:
    case DType::i32: return 4;
    case DType::bf16:
    case DType::i16: return 2;
    default: return 1;
  }
}

constexpr std::string_view name_of(DType type) {
  switch (type) {
    case DType::f32: return "f32";
    case DType::bf16: return "bf16";
    case DType::i64: return "i64";
    case DType::i32: return "i32";
    case DType::i16: return "i16";
    case DType::i8: return "i8";
    case DType::u8: return "u8";
    default: return "bool";
  }
}

constexpr bool is_float(DType type) { return type == DType::f32 || type == DType::bf16; }
constexpr bool is_unsigned(DType type) { return type == DType::u8 || type == DType::boolean; }

/// Rounds to nearest, ties to even. NaN stays NaN.
constexpr std::uint16_t to_bf16(float value) {
  const auto bits = std::bit_cast<std::uint32_t>(value);
  if ((bits & 0x7fffffffU) > 0x7f800000U) return static_cast<std::uint16_t>((bits >> 16U) | 0x40U);
  return static_cast<std::uint16_t>((bits + 0x7fffU + ((bits >> 16U) & 1U)) >> 16U);
}

constexpr float from_bf16(std::uint16_t bits) { return std::bit_cast<float>(std::uint32_t{bits} << 16U); }

}  // namespace vitrail
