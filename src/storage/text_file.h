#pragma once

#include "storage/files.h"

namespace vitrail {

/// A file that a person saved: UTF-8, or UTF-16 with a byte order mark. The result has no such mark, and its
/// lines end in '\n'.
std::string read_text(const Path& path);

}  // namespace vitrail
