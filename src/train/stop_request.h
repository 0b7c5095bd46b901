#pragma once

#include <functional>

namespace vitrail {

/// Asked between pieces of work, on the calling thread. Once it has answered true, it must keep doing so.
using StopRequest = std::function<bool()>;

inline bool never_stop() { return false; }

}  // namespace vitrail
