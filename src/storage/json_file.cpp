#include "storage/json_file.h"

#include <nlohmann/json.hpp>

namespace vitrail {

void check_format_version(const Path& path, int64_t found, int64_t supported) {
  if (found < 1) reject("{}: the format version must be a whole number of 1 or more", path.string());
  if (found > supported) {
    throw NewerFormatError(
        fmt::format("{} has format version {}, and Vitrail {} reads up to {}; upgrade Vitrail", path.string(),
                    found, VITRAIL_VERSION, supported));
  }
}

void parse_json(const Path& path, std::string_view text, const std::function<void(const Json&)>& interpret) {
  try {
    const Json document = Json::parse(text);
    if (!document.is_object()) reject("{} is malformed: it holds no JSON object", path.string());
    interpret(document);
  } catch (const Json::exception& error) {
    // Drop the library's "[json.exception.id] " prefix, and its echo of bytes that may not be text.
    std::string_view cause = error.what();
    cause.remove_prefix(cause.find(' ') + 1);
    reject("{} is malformed: {}", path.string(), cause.substr(0, cause.find("; last read")));
  }
}

void read_json(const Path& path, const std::function<void(const Json&)>& interpret) {
  parse_json(path, read_file(path), interpret);
}

void write_json(const Path& path, const Json& document) {
  replace_file(path, document.dump(2, ' ', false, Json::error_handler_t::replace) + '\n');
}

std::string to_json_line(const Json& document) {
  return document.dump(-1, ' ', false, Json::error_handler_t::replace);
}

}  // namespace vitrail
