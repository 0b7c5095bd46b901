#pragma once

#include <cstddef>
#include <filesystem>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>

#include "support/arithmetic.h"
#include "support/digest.h"

// Local files. What cannot be read is a UserError; what cannot be written is a std::system_error. Both name
// the file.

namespace vitrail {

using Path = std::filesystem::path;

class FileDescriptor {
 public:
  explicit FileDescriptor(int number) : number_(number) {}
  FileDescriptor(FileDescriptor&& other) noexcept : number_(std::exchange(other.number_, -1)) {}
  FileDescriptor& operator=(FileDescriptor&& other) noexcept {
    std::swap(number_, other.number_);
    return *this;
  }
  ~FileDescriptor();

  int number() const { return number_; }

 private:
  int number_;
};

/// A regular file, open for reading.
class InputFile {
 public:
  explicit InputFile(Path path);

  int64_t size() const { return size_; }
  /// Fills all of `bytes`.
  void read(int64_t offset, std::span<std::byte> bytes) const;
  /// The whole file, which is not empty, in read-only memory, for scattered reads: nothing is read ahead. The
  /// mapping outlives this object.
  std::shared_ptr<const std::byte> map() const;

 private:
  Path path_;
  FileDescriptor descriptor_;
  int64_t size_ = 0;
};

std::string read_file(const Path& path);

/// XXH3-128 of the file's bytes, read in bounded memory.
Digest digest_file(const Path& path);

/// Replaces a file with the pieces, in order. Whenever the process or the machine dies, the path holds either
/// its old contents or all the new ones. Returns what `digest_file` would.
Digest replace_file(const Path& path, std::span<const std::span<const std::byte>> pieces);
Digest replace_file(const Path& path, std::string_view text);

/// Durably removes a file, if it is there, and whatever an interrupted `replace_file` left of it.
void remove_file(const Path& path);

/// Durably creates a directory and its missing parents.
void make_directory(const Path& path);

/// A file that grows at its end.
class AppendFile {
 public:
  /// Creates the file, or cuts it to its first `kept_bytes`.
  AppendFile(Path path, int64_t kept_bytes);

  /// Other processes see the text at once. It survives a power cut after `sync`.
  void append(std::string_view text) const;
  void sync() const;

 private:
  Path path_;
  FileDescriptor descriptor_;
};

/// Takes an exclusive lock on a file, creating it. The lock lasts until the descriptor closes, however the
/// process ends. Nothing if another holds it.
std::optional<FileDescriptor> try_lock(const Path& path);

}  // namespace vitrail
