#pragma once

#include <array>
#include <optional>

#include "support/dtype.h"

namespace vitrail {

/// How NumPy knows an element type.
struct NumpyType {
  DType type;
  char kind;  ///< With the size in bytes, this makes a type string such as "f4".
  const char* name;
};

/// NumPy has no bfloat16 of its own. That of ml_dtypes has the kind of raw bytes.
inline constexpr auto numpy_types = std::to_array<NumpyType>({
    {DType::f64, 'f', "float64"},
    {DType::f32, 'f', "float32"},
    {DType::f16, 'f', "float16"},
    {DType::bf16, 'V', "bfloat16"},
    {DType::i64, 'i', "int64"},
    {DType::i32, 'i', "int32"},
    {DType::i16, 'i', "int16"},
    {DType::i8, 'i', "int8"},
    {DType::u64, 'u', "uint64"},
    {DType::u32, 'u', "uint32"},
    {DType::u16, 'u', "uint16"},
    {DType::u8, 'u', "uint8"},
    {DType::boolean, 'b', "bool"},
});

constexpr NumpyType numpy_type(DType type) {
  for (const NumpyType& entry : numpy_types) {
    if (entry.type == type) return entry;
  }
  return {};
}

constexpr std::optional<DType> from_numpy_kind(char kind, std::int64_t bytes) {
  for (const NumpyType& entry : numpy_types) {
    if (entry.kind == kind && size_of(entry.type) == bytes) return entry.type;
  }
  return std::nullopt;
}

}  // namespace vitrail
