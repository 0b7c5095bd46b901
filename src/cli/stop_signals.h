#pragma once

#include "train/stop_request.h"

namespace vitrail {

/// From now on, Ctrl-C and SIGTERM only make the returned request true, and a closed pipe or a file size
/// limit only fails the write. Call it before any thread starts.
StopRequest defer_signals();

}  // namespace vitrail
