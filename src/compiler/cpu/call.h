#pragma once

#include <cstddef>
#include <cstdint>

namespace vitrail::cpu {

/// Kernels call `call_handler` by this name.
inline constexpr const char* call_handler_symbol = "vitrail_call_handler";

/// Does what `kernel::Call` says. `types` has the element type, the rank and the sizes of each tensor in
/// turn.
void call_handler(std::byte* const* tensors, const std::int64_t* types, std::int64_t count);

}  // namespace vitrail::cpu
