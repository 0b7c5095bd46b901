#pragma once

#include <cstddef>
#include <map>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "support/arithmetic.h"
#include "support/dtype.h"

namespace vitrail {

/// A dense row-major array in host memory. Copies share the elements, as in NumPy.
class HostTensor {
 public:
  HostTensor() = default;
  /// Allocates zeros.
  HostTensor(DType type, std::vector<int64_t> shape);
  /// Views memory that `data` keeps alive.
  HostTensor(DType type, std::vector<int64_t> shape, std::shared_ptr<std::byte> data);
  /// Allocates elements with any values, for a caller that writes them all.
  static HostTensor uninitialized(DType type, std::vector<int64_t> shape);
  /// Copies an array whose elements lie these many bytes apart along each dimension, at any alignment.
  static HostTensor copy_of(DType type, std::vector<int64_t> shape, const std::byte* first,
                            std::span<const int64_t> byte_strides);

  DType type() const { return type_; }
  const std::vector<int64_t>& shape() const { return shape_; }
  int64_t size() const;
  std::byte* data() const { return data_.get(); }
  std::span<std::byte> bytes() const {
    return {data_.get(), static_cast<std::size_t>(size() * size_of(type_))};
  }
  template <class T>
  std::span<T> elements() const {
    return {reinterpret_cast<T*>(data_.get()), static_cast<std::size_t>(size())};
  }

  /// Converting access to one element, for tests and tools.
  double get(int64_t position) const;
  void set(int64_t position, double value) const;

  HostTensor clone() const;

 private:
  DType type_ = DType::f32;
  std::vector<int64_t> shape_{0};
  std::shared_ptr<std::byte> data_;
};

/// Rejects a negative dimension, and a size that overflows.
int64_t checked_byte_count(DType type, std::span<const int64_t> shape);

/// Turns each element from the other byte order into this computer's.
void swap_bytes(const HostTensor& tensor);

/// Tensors of these many bytes, one after another in one block, so that small ones share huge pages.
std::vector<HostTensor> allocate_together(std::span<const int64_t> byte_counts);

using NamedTensors = std::map<std::string, HostTensor>;

}  // namespace vitrail
