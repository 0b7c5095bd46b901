#include "graph/external.h"

#include <algorithm>
#include <bit>
#include <utility>

namespace vitrail {

void ExternalHandler::check() {
  const std::scoped_lock lock(lock_);
  if (failure_) std::rethrow_exception(std::exchange(failure_, nullptr));
}

void ExternalHandler::dispatch(std::uint64_t handler, std::span<const HostTensor> operands,
                               const HostTensor& result) noexcept {
  ExternalHandler& self = *std::bit_cast<ExternalHandler*>(handler);
  const std::scoped_lock lock(self.lock_);
  try {
    if (!self.failure_) self.call(operands, result);
  } catch (...) {
    self.failure_ = std::current_exception();
  }
  if (self.failure_) std::ranges::fill(result.bytes(), std::byte{0});
}

}  // namespace vitrail
