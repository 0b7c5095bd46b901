#pragma once

#include <string>

// Figures as people read them.

namespace vitrail {

/// "512 B", "1.50 GiB".
std::string format_bytes(double bytes);

/// "950", "12.3k", "124M".
std::string format_count(double count);

/// "42s", "3m05s", "2h10m".
std::string format_duration(double seconds);

}  // namespace vitrail
