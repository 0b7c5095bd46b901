#pragma once

#include "train/stop_request.h"

namespace vitrail {

/// Ctrl-C and SIGTERM end the process at once until the returned request is first asked, since there is
/// nothing to save before that. Afterwards they only make it true. A closed pipe or a file size limit only
/// fails the write. Call it before any thread starts.
StopRequest defer_signals();

}  // namespace vitrail
