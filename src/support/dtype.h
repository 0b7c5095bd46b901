#pragma once

#include <bit>
#include <cstdint>
#include <string_view>

namespace vitrail {

/// Element types. A boolean takes one byte, 0 or 1.
enum class DType : std::uint8_t { f32, bf16, i64, i32, i16, i8, u8, boolean, f64, f16, u64, u32, u16 };

constexpr int size_of(DType type) {
  switch (type) {
    case DType::f64:
    case DType::u64:
    case DType::i64: return 8;
    case DType::f32:
    case DType::u32:
    case DType::i32: return 4;
    case DType::bf16:
    case DType::f16:
    case DType::u16:
    case DType::i16: return 2;
    default: return 1;
  }
}

constexpr std::string_view name_of(DType type) {
  switch (type) {
    case DType::f64: return "f64";
    case DType::f32: return "f32";
    case DType::f16: return "f16";
    case DType::bf16: return "bf16";
    case DType::i64: return "i64";
    case DType::i32: return "i32";
    case DType::i16: return "i16";
    case DType::i8: return "i8";
    case DType::u64: return "u64";
    case DType::u32: return "u32";
    case DType::u16: return "u16";
    case DType::u8: return "u8";
    default: return "bool";
  }
}

constexpr bool is_float(DType type) {
  return type == DType::f32 || type == DType::bf16 || type == DType::f16 || type == DType::f64;
}
constexpr bool is_unsigned(DType type) {
  return type == DType::u8 || type == DType::u16 || type == DType::u32 || type == DType::u64 ||
         type == DType::boolean;
}

/// Rounds to nearest, ties to even. NaN stays NaN.
constexpr std::uint16_t to_bf16(float value) {
  const auto bits = std::bit_cast<std::uint32_t>(value);
  if ((bits & 0x7fffffffU) > 0x7f800000U) return static_cast<std::uint16_t>((bits >> 16U) | 0x40U);
  return static_cast<std::uint16_t>((bits + 0x7fffU + ((bits >> 16U) & 1U)) >> 16U);
}

constexpr float from_bf16(std::uint16_t bits) { return std::bit_cast<float>(std::uint32_t{bits} << 16U); }

/// Rounds to nearest, ties to even. NaN stays NaN.
constexpr std::uint16_t to_f16(float value) {
  const auto bits = std::bit_cast<std::uint32_t>(value);
  const std::uint32_t size = bits & 0x7fffffffU;
  std::uint32_t half = 0x7c00U;
  if (size > 0x7f800000U) {
    half = 0x7e00U | ((size >> 13U) & 0x3ffU);
  } else if (size < std::bit_cast<std::uint32_t>(0x1p-14F)) {
    // The floats from 0.5 to 1 are as far apart as the denormal halves.
    half = std::bit_cast<std::uint32_t>(std::bit_cast<float>(size) + 0.5F) & 0x7ffU;
  } else if (size < std::bit_cast<std::uint32_t>(0x1p16F)) {
    half = (size - (112U << 23U) + 0xfffU + ((size >> 13U) & 1U)) >> 13U;
  }
  return static_cast<std::uint16_t>(((bits >> 16U) & 0x8000U) | half);
}

constexpr float from_f16(std::uint16_t bits) {
  const std::uint32_t size = bits & 0x7fffU;
  const std::uint32_t rebias = size >= 0x7c00U ? 224U : 112U;
  const float magnitude = size < 0x400U ? static_cast<float>(size) * 0x1p-24F
                                        : std::bit_cast<float>((size << 13U) + (rebias << 23U));
  return bits == size ? magnitude : -magnitude;
}

}  // namespace vitrail
