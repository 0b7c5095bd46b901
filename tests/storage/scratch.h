#pragma once

#include <gmock/gmock.h>

#include <cstdlib>
#include <fstream>
#include <set>
#include <string>

#include "storage/files.h"
#include "support/error.h"

namespace vitrail {

/// An empty folder for one test.
class Scratch {
 public:
  Scratch() {
    std::string pattern = testing::TempDir() + "vitrail-XXXXXX";
    ensure(mkdtemp(pattern.data()) != nullptr, "a scratch folder can be made");
    root_ = pattern;
  }
  Scratch(const Scratch&) = delete;
  Scratch& operator=(const Scratch&) = delete;
  ~Scratch() { std::filesystem::remove_all(root_); }

  const Path& root() const { return root_; }
  Path operator/(const Path& name) const { return root_ / name; }

  Path write(const Path& name, std::string_view contents) const {
    const Path path = root_ / name;
    std::filesystem::create_directories(path.parent_path());
    std::ofstream(path, std::ios::binary) << contents;
    return path;
  }

  std::set<std::string> names(const Path& folder = {}) const {
    std::set<std::string> found;
    for (const auto& entry : std::filesystem::directory_iterator(root_ / folder)) {
      found.insert(entry.path().filename());
    }
    return found;
  }

 private:
  Path root_;
};

/// Matches a callable that throws a UserError whose message holds `words`.
inline auto rejects(const std::string& words) {
  return testing::ThrowsMessage<UserError>(testing::HasSubstr(words));
}

}  // namespace vitrail
