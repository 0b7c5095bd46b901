#include "cli/output_files.h"

#include <algorithm>
#include <cctype>
#include <set>

#include "support/error.h"
#include "support/text.h"

namespace vitrail {
namespace {

std::string safe_stem(const std::string& name) {
  constexpr std::size_t most_bytes = 200;
  std::size_t length = std::min(name.size(), most_bytes);
  const auto continues_character = [](unsigned char byte) { return (byte & 0xc0U) == 0x80U; };
  while (length > 0 && continues_character(name[length])) --length;
  std::string stem = name.substr(0, length);
  std::ranges::replace_if(
      stem, [](unsigned char byte) { return byte == '/' || byte == '\\' || std::iscntrl(byte) != 0; }, '_');
  return stem.empty() ? "output" : stem;
}

}  // namespace

void check_output_folder(const Path& path) {
  if (path.string().find("://") != std::string::npos)
    reject("--out must be a local folder, not {}", path.string());
  std::error_code unknown;
  for (Path part = path; part.has_relative_path(); part = part.parent_path()) {
    if (std::filesystem::exists(part, unknown) && !std::filesystem::is_directory(part, unknown))
      reject("--out must be a folder, and {} is a file", part.string());
  }
}

std::vector<std::string> output_file_names(const std::vector<onnx::Port>& outputs) {
  std::vector<std::string> files(outputs.size());
  std::set<std::string> taken;
  // Names that can stay as they are choose first.
  for (const bool may_change : {false, true}) {
    for (std::size_t i = 0; i < outputs.size(); ++i) {
      const std::string stem = safe_stem(outputs[i].name);
      if (!files[i].empty()) continue;
      if (!may_change && (stem != outputs[i].name || taken.contains(lower_case(stem)))) continue;
      std::string unique = stem;
      for (int number = 2; !taken.insert(lower_case(unique)).second; ++number)
        unique = fmt::format("{}_{}", stem, number);
      files[i] = unique + ".npy";
    }
  }
  return files;
}

}  // namespace vitrail
