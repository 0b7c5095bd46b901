#pragma once

#include <cstdint>

namespace vitrail::cpu {

/// Kernels call `order_keys` by this name.
inline constexpr const char* order_keys_symbol = "vitrail_order_keys";

/// Does what `kernel::Order` says.
void order_keys(const std::int64_t* keys, std::int64_t* positions, std::int64_t length, std::int64_t count);

}  // namespace vitrail::cpu
