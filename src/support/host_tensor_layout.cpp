// The parts of host_tensor.h that concern where elements lie, not what they mean.

#include <fmt/format.h>

#include <algorithm>
#include <cstring>

#include "support/error.h"
#include "support/host_tensor.h"
#include "support/pages.h"

namespace vitrail {
namespace {

/// Returns the end of what it wrote. With a constant size, an element is copied by one instruction.
template <int Size>
std::byte* gather(std::byte* target, const std::byte* source, std::span<const int64_t> shape,
                  std::span<const int64_t> strides) {
  if (shape.empty()) return std::copy_n(source, Size, target);
  if (shape.size() == 1 && strides[0] == Size) return std::copy_n(source, shape[0] * Size, target);
  for (int64_t i = 0; i < shape[0]; ++i, source += strides[0]) {
    target = shape.size() == 1 ? std::copy_n(source, Size, target)
                               : gather<Size>(target, source, shape.subspan(1), strides.subspan(1));
  }
  return target;
}

}  // namespace

int64_t checked_byte_count(DType type, std::span<const int64_t> shape) {
  constexpr int64_t most_bytes = int64_t{1} << 60U;
  int64_t bytes = size_of(type);
  for (const int64_t size : shape) {
    if (size < 0 || __builtin_mul_overflow(bytes, std::max<int64_t>(size, 1), &bytes) || bytes > most_bytes)
      reject("no tensor can have the shape [{}]", fmt::join(shape, ", "));
  }
  return std::ranges::count(shape, 0) == 0 ? bytes : 0;
}

HostTensor HostTensor::uninitialized(DType type, std::vector<int64_t> shape) {
  std::shared_ptr<std::byte> data = allocate_recycled(checked_byte_count(type, shape));
  return {type, std::move(shape), std::move(data)};
}

HostTensor HostTensor::copy_of(DType type, std::vector<int64_t> shape, const std::byte* first,
                               std::span<const int64_t> byte_strides) {
  HostTensor copy = uninitialized(type, std::move(shape));
  if (copy.size() == 0) return copy;
  const int size = size_of(type);
  const auto copier = size == 8 ? gather<8> : size == 4 ? gather<4> : size == 2 ? gather<2> : gather<1>;
  copier(copy.data(), first, copy.shape(), byte_strides);
  return copy;
}

void swap_bytes(const HostTensor& tensor) {
  const int size = size_of(tensor.type());
  for (std::span<std::byte> rest = tensor.bytes(); !rest.empty(); rest = rest.subspan(size))
    std::ranges::reverse(rest.first(size));
}

}  // namespace vitrail
