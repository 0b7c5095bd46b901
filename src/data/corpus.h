#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "storage/files.h"

namespace vitrail {

/// The bytes of some files, end to end, as one sequence of tokens. The files are mapped, not loaded, and must
/// not change meanwhile. Not for use from several threads at once.
class Corpus {
 public:
  using FolderTest = std::function<bool(const Path&)>;

  /// Takes the paths in order. A folder gives the files below it, sorted by path, except hidden ones and
  /// those in a subfolder that `is_skipped`. Rejects a path that is missing or unreadable, or that holds no
  /// bytes.
  explicit Corpus(const std::vector<std::string>& paths, const FolderTest& is_skipped = {});

  int64_t size() const { return size_; }

  /// Fills `tokens` with those from `start` on, all of which exist.
  void read(int64_t start, std::span<std::int32_t> tokens);

  /// Depends on the tokens alone, not on the files' names or boundaries. It covers all of a corpus of up
  /// to 1 GiB. Of a larger one it covers the size, and 1 GiB spread evenly from the start to the end.
  Digest fingerprint() const;

  /// Rejects a token of `vocab` or more, naming its file and offset. Reads nothing if every byte is allowed.
  void check_vocabulary(int64_t vocab) const;

 private:
  struct File {
    Path path;
    int64_t start = 0;
    int64_t size = 0;
  };

  void add_file(const Path& path);
  std::size_t file_at(int64_t position) const;
  /// From `position` to the end of its file. Valid until the next call.
  std::span<const std::uint8_t> mapped_from(int64_t position);
  std::vector<std::uint8_t> read_block(int64_t index) const;

  std::vector<File> files_;
  int64_t size_ = 0;
  std::map<std::size_t, std::shared_ptr<const std::byte>> mappings_;  ///< By index in `files_`.
};

}  // namespace vitrail
