#pragma once

#include <functional>
#include <nlohmann/json_fwd.hpp>
#include <string_view>

#include "storage/files.h"
#include "support/error.h"

namespace vitrail {

using Json = nlohmann::json;

/// A file comes from a later release. Unlike a damaged file, it must not be passed over or replaced.
class NewerFormatError : public UserError {
 public:
  using UserError::UserError;
};

/// Throws NewerFormatError if `found` is above `supported`, and rejects a version below 1.
void check_format_version(const Path& path, int64_t found, int64_t supported);

/// Parses the text, which came from `path`, and hands the object to `interpret`. Bad syntax, and a field that
/// `interpret` finds missing or of the wrong type, are rejected in the file's name.
void parse_json(const Path& path, std::string_view text, const std::function<void(const Json&)>& interpret);
void read_json(const Path& path, const std::function<void(const Json&)>& interpret);

/// Indented, and atomic as `replace_file` is.
void write_json(const Path& path, const Json& document);

/// On one line. Bytes that are not UTF-8 become U+FFFD.
std::string to_json_line(const Json& document);

}  // namespace vitrail
