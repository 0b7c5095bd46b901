#pragma once

#include <exception>
#include <mutex>

#include "support/host_tensor.h"

namespace vitrail {

/// The host's side of `External` nodes. A run is given its `handler()` as an input, so no plan holds an
/// address.
class ExternalHandler {
 public:
  ExternalHandler() = default;
  ExternalHandler(const ExternalHandler&) = delete;
  ExternalHandler& operator=(const ExternalHandler&) = delete;
  virtual ~ExternalHandler() = default;

  std::uint64_t handler() const { return reinterpret_cast<std::uintptr_t>(this); }
  /// Throws, once, what a call has thrown since the last check.
  void check();

  /// Runs a node. Nothing may unwind through a kernel, so a failure is kept for `check`, and until then every
  /// result is zero.
  static void dispatch(std::uint64_t handler, std::span<const HostTensor> operands,
                       const HostTensor& result) noexcept;

 private:
  /// Writes every element of `result`. The tensors last only as long as the call. Calls come on any thread,
  /// and never overlap.
  virtual void call(std::span<const HostTensor> operands, const HostTensor& result) = 0;

  std::mutex lock_;
  std::exception_ptr failure_;
};

}  // namespace vitrail
