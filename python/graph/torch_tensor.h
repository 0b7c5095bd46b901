#pragma once

#include <nanobind/ndarray.h>

#include <span>

namespace vitrail {

/// What DLPack's C exchange interface tells of a `torch.Tensor`, with no Python call and no allocation. It is
/// valid while that tensor lives unchanged. Needs the GIL.
class TorchTensor {
 public:
  explicit TorchTensor(nanobind::handle tensor);

  /// Null for a tensor that has no memory, as PyTorch's lazy zeros do not.
  std::byte* data() const { return static_cast<std::byte*>(described_.data) + described_.byte_offset; }
  bool is_on_cpu() const { return described_.device.device_type == nanobind::device::cpu::value; }
  int element_bytes() const { return described_.dtype.bits / 8; }
  std::span<const int64_t> shape() const { return {described_.shape, rank()}; }
  std::span<const int64_t> strides() const { return {described_.strides, rank()}; }

 private:
  std::size_t rank() const { return described_.ndim; }

  nanobind::dlpack::dltensor described_;
};

}  // namespace vitrail
