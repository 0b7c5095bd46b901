#include "support/host_tensor.h"

#include <algorithm>
#include <functional>
#include <numeric>

#include "support/arithmetic.h"
#include "support/pages.h"

namespace vitrail {

HostTensor::HostTensor(DType type, std::vector<int64_t> shape) : type_(type), shape_(std::move(shape)) {
  data_ = allocate_zeroed(checked_byte_count(type, shape_));
}

HostTensor::HostTensor(DType type, std::vector<int64_t> shape, std::shared_ptr<std::byte> data)
    : type_(type), shape_(std::move(shape)), data_(std::move(data)) {}

int64_t HostTensor::size() const {
  return std::accumulate(shape_.begin(), shape_.end(), int64_t{1}, std::multiplies());
}

double HostTensor::get(int64_t position) const {
  switch (type_) {
    case DType::f64: return elements<double>()[position];
    case DType::f16: return from_f16(elements<std::uint16_t>()[position]);
    case DType::f32: return elements<float>()[position];
    case DType::bf16: return from_bf16(elements<std::uint16_t>()[position]);
    case DType::i64: return static_cast<double>(elements<int64_t>()[position]);
    case DType::i32: return elements<std::int32_t>()[position];
    case DType::i16: return elements<std::int16_t>()[position];
    case DType::i8: return elements<std::int8_t>()[position];
    case DType::u64: return static_cast<double>(elements<std::uint64_t>()[position]);
    case DType::u32: return elements<std::uint32_t>()[position];
    case DType::u16: return elements<std::uint16_t>()[position];
    default: return elements<std::uint8_t>()[position];
  }
}

void HostTensor::set(int64_t position, double value) const {
  switch (type_) {
    case DType::f64: elements<double>()[position] = value; break;
    case DType::f16: elements<std::uint16_t>()[position] = to_f16(static_cast<float>(value)); break;
    case DType::f32: elements<float>()[position] = static_cast<float>(value); break;
    case DType::bf16: elements<std::uint16_t>()[position] = to_bf16(static_cast<float>(value)); break;
    case DType::i64: elements<int64_t>()[position] = static_cast<int64_t>(value); break;
    case DType::i32: elements<std::int32_t>()[position] = static_cast<std::int32_t>(value); break;
    case DType::i16: elements<std::int16_t>()[position] = static_cast<std::int16_t>(value); break;
    case DType::i8: elements<std::int8_t>()[position] = static_cast<std::int8_t>(value); break;
    case DType::u64: elements<std::uint64_t>()[position] = static_cast<std::uint64_t>(value); break;
    case DType::u32: elements<std::uint32_t>()[position] = static_cast<std::uint32_t>(value); break;
    case DType::u16: elements<std::uint16_t>()[position] = static_cast<std::uint16_t>(value); break;
    default: elements<std::uint8_t>()[position] = static_cast<std::uint8_t>(value);
  }
}

std::vector<HostTensor> allocate_together(std::span<const int64_t> byte_counts) {
  constexpr int64_t alignment = 128;
  std::vector<int64_t> offsets{0};
  for (const int64_t bytes : byte_counts) offsets.push_back(offsets.back() + round_up(bytes, alignment));
  const std::shared_ptr<std::byte> block = allocate_zeroed(offsets.back());
  std::vector<HostTensor> tensors;
  for (std::size_t i = 0; i < byte_counts.size(); ++i) {
    tensors.emplace_back(DType::u8, std::vector{byte_counts[i]},
                         std::shared_ptr<std::byte>(block, block.get() + offsets[i]));
  }
  return tensors;
}

HostTensor HostTensor::clone() const {
  HostTensor copy(type_, shape_);
  std::ranges::copy(bytes(), copy.bytes().begin());
  return copy;
}

}  // namespace vitrail
