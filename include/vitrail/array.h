#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <ranges>
#include <span>
#include <type_traits>
#include <vector>

namespace vitrail {

/// A boolean takes one byte, 0 or 1.
enum class ElementType : std::uint8_t { f64, f32, f16, bf16, i64, i32, i16, i8, u64, u32, u16, u8, boolean };

template <class T>
  requires(std::is_arithmetic_v<T> && sizeof(T) <= 8)
constexpr ElementType element_type_of() {
  using enum ElementType;
  if (std::is_same_v<std::remove_cv_t<T>, bool>) return boolean;
  if (std::is_floating_point_v<T>) return sizeof(T) == 8 ? f64 : f32;
  if (std::is_signed_v<T>) return sizeof(T) == 8 ? i64 : sizeof(T) == 4 ? i32 : sizeof(T) == 2 ? i16 : i8;
  return sizeof(T) == 8 ? u64 : sizeof(T) == 4 ? u32 : sizeof(T) == 2 ? u16 : u8;
}

/// A dense row-major array. Copies share the elements. A wrong size or type throws std::invalid_argument.
class Array {
 public:
  /// Views `bytes`, which are aligned for the type. They outlive the array, or `owner` keeps them alive.
  Array(ElementType type, std::vector<std::int64_t> shape, std::span<const std::byte> bytes,
        std::shared_ptr<const void> owner = nullptr);

  /// Views a vector, an array or a span, which outlives the result.
  template <std::ranges::borrowed_range Elements>
  static Array view(Elements&& elements, std::vector<std::int64_t> shape) {
    const std::span span(elements);
    return {element_type_of<typename decltype(span)::value_type>(), std::move(shape), std::as_bytes(span)};
  }

  /// Takes a vector over.
  template <class T>
  static Array own(std::vector<T> elements, std::vector<std::int64_t> shape) {
    const auto owner = std::make_shared<const std::vector<T>>(std::move(elements));
    return {element_type_of<T>(), std::move(shape), std::as_bytes(std::span(*owner)), owner};
  }

  ElementType type() const { return type_; }
  const std::vector<std::int64_t>& shape() const { return shape_; }
  std::span<const std::byte> bytes() const { return bytes_; }

  template <class T>
  std::span<const T> elements() const {
    expect(element_type_of<T>());
    return {reinterpret_cast<const T*>(bytes_.data()), bytes_.size() / sizeof(T)};
  }

 private:
  void expect(ElementType type) const;

  ElementType type_;
  std::vector<std::int64_t> shape_;
  std::span<const std::byte> bytes_;
  std::shared_ptr<const void> owner_;
};

}  // namespace vitrail
