#pragma once

#include <filesystem>
#include <optional>
#include <string>

#include "support/digest.h"

namespace vitrail {

/// Compiled kernels and plans on disk. Entries are written whole and renamed into place, so processes can
/// share it. It only ever saves time: an entry that is damaged is absent, and one that cannot be written is
/// dropped.
class DiskCache {
 public:
  /// With an empty path it holds nothing.
  explicit DiskCache(std::filesystem::path folder) : folder_(std::move(folder)) {}

  /// VITRAIL_CACHE, or else "vitrail" in the user's cache folder.
  static std::filesystem::path default_folder();

  std::optional<std::string> find(const Digest& key) const;
  void store(const Digest& key, std::string_view content) const;

  /// Now and then, removes the entries used longest ago, down to a gigabyte.
  void prune() const;

 private:
  std::filesystem::path path_of(const Digest& key) const;

  std::filesystem::path folder_;
};

}  // namespace vitrail
