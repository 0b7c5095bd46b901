#pragma once

#include <filesystem>
#include <optional>

#include "support/arithmetic.h"

namespace vitrail {

// These read `proc/` and the cgroup file systems (v1 or v2) under `root`, which is "/" outside tests.

/// The tightest CPU quota, in cores, of this process's cgroup and its ancestors. Empty if there is none.
std::optional<double> cpu_quota(const std::filesystem::path& root);

/// The least of the kernel's available memory and the room under each enclosing cgroup's limit.
/// File cache counts as room, since the kernel gives it back.
int64_t memory_headroom_bytes(const std::filesystem::path& root);

}  // namespace vitrail
