#include "torch_tensor.h"

#include "support/error.h"

namespace nb = nanobind;

namespace vitrail {
namespace {

/// The start of `DLPackExchangeAPI`, in DLPack 1.
struct ExchangeInterface {
  std::uint32_t major_version;
  std::uint32_t minor_version;
  void* previous;
  void* allocate;
  void* to_managed_tensor;
  void* from_managed_tensor;
  int (*describe)(void* object, nb::dlpack::dltensor* described);
};

const ExchangeInterface& find_interface(nb::handle tensor) {
  const nb::object capsule = tensor.type().attr("__dlpack_c_exchange_api__");
  const auto* found =
      static_cast<const ExchangeInterface*>(PyCapsule_GetPointer(capsule.ptr(), "dlpack_exchange_api"));
  if (found == nullptr) nb::raise_python_error();
  if (found->major_version != 1 || found->describe == nullptr)
    reject("this PyTorch has DLPack {}, and Vitrail knows version 1", found->major_version);
  return *found;
}

}  // namespace

TorchTensor::TorchTensor(nb::handle tensor) {
  static const ExchangeInterface& interface = find_interface(tensor);
  if (interface.describe(tensor.ptr(), &described_) != 0) nb::raise_python_error();
}

}  // namespace vitrail
