#include "storage/files.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>
#include <xxhash.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstdio>
#include <system_error>
#include <vector>

#include "support/error.h"

namespace vitrail {
namespace {

/// Small enough to stay in cache between being hashed and being copied.
constexpr int64_t chunk_bytes = 262144;

[[noreturn]] void fail_to_read(const Path& path) {
  const std::error_code cause(errno, std::generic_category());
  reject("cannot read {}: {}", path.string(), cause.message());
}

[[noreturn]] void fail_to(std::string_view action, const Path& path) {
  const std::error_code cause(errno, std::generic_category());
  throw std::system_error(cause, fmt::format("cannot {} {}", action, path.string()));
}

FileDescriptor open_for_writing(const Path& path, int flags) {
  const int number = open(path.c_str(), O_WRONLY | O_CREAT | O_CLOEXEC | flags, 0666);
  if (number < 0) fail_to("write", path);
  return FileDescriptor(number);
}

void write_all(const FileDescriptor& file, const Path& path, std::span<const std::byte> bytes) {
  while (!bytes.empty()) {
    const ssize_t written = TEMP_FAILURE_RETRY(write(file.number(), bytes.data(), bytes.size()));
    if (written < 0) fail_to("write", path);
    bytes = bytes.subspan(written);
  }
}

/// A new name, or the loss of one, is durable only once its directory is.
void sync_parent(const Path& path) {
  const Path parent = std::filesystem::absolute(path).parent_path();
  const FileDescriptor directory(open(parent.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
  // EINVAL comes from file systems that have no such operation for directories.
  if (directory.number() < 0 || (fsync(directory.number()) != 0 && errno != EINVAL)) fail_to("write", parent);
}

Path partial_path(const Path& path) {
  return path.parent_path() / fmt::format(".{}.partial", path.filename().string());
}

class StreamingDigest {
 public:
  StreamingDigest() : state_(XXH3_createState(), XXH3_freeState) {
    if (!state_) throw std::bad_alloc();
    XXH3_128bits_reset(state_.get());
  }

  void add(std::span<const std::byte> bytes) {
    XXH3_128bits_update(state_.get(), bytes.data(), bytes.size());
  }

  Digest result() const {
    const XXH128_hash_t hash = XXH3_128bits_digest(state_.get());
    return {hash.high64, hash.low64};
  }

 private:
  std::unique_ptr<XXH3_state_t, decltype(&XXH3_freeState)> state_;
};

}  // namespace

FileDescriptor::~FileDescriptor() {
  if (number_ >= 0) close(number_);
}

// Without O_NONBLOCK, opening a named pipe would wait for a writer.
InputFile::InputFile(Path path)
    : path_(std::move(path)), descriptor_(open(path_.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK)) {
  struct stat status{};
  if (descriptor_.number() < 0 || fstat(descriptor_.number(), &status) != 0) fail_to_read(path_);
  if (!S_ISREG(status.st_mode)) reject("cannot read {}: it is not a regular file", path_.string());
  size_ = status.st_size;
}

void InputFile::read(int64_t offset, std::span<std::byte> bytes) const {
  while (!bytes.empty()) {
    const ssize_t count = TEMP_FAILURE_RETRY(pread(descriptor_.number(), bytes.data(), bytes.size(), offset));
    if (count < 0) fail_to_read(path_);
    if (count == 0) reject("cannot read {}: it ends too soon", path_.string());
    bytes = bytes.subspan(count);
    offset += count;
  }
}

std::shared_ptr<const std::byte> InputFile::map() const {
  void* start = mmap(nullptr, size_, PROT_READ, MAP_PRIVATE, descriptor_.number(), 0);
  if (start == MAP_FAILED) fail_to_read(path_);
  madvise(start, size_, MADV_RANDOM);
  return {static_cast<const std::byte*>(start),
          [start, size = size_](const std::byte*) { munmap(start, size); }};
}

std::string read_file(const Path& path) {
  const InputFile file(path);
  std::string text(file.size(), '\0');
  file.read(0, std::as_writable_bytes(std::span(text)));
  return text;
}

Digest digest_file(const Path& path) {
  const InputFile file(path);
  StreamingDigest digest;
  std::vector<std::byte> buffer(chunk_bytes);
  for (int64_t offset = 0; offset < file.size(); offset += chunk_bytes) {
    const auto chunk = std::span(buffer).first(std::min(chunk_bytes, file.size() - offset));
    file.read(offset, chunk);
    digest.add(chunk);
  }
  return digest.result();
}

Digest replace_file(const Path& path, std::span<const std::span<const std::byte>> pieces) {
  const Path partial = partial_path(path);
  const FileDescriptor file = open_for_writing(partial, O_TRUNC);
  StreamingDigest digest;
  try {
    for (std::span<const std::byte> rest : pieces) {
      while (!rest.empty()) {
        const auto chunk = rest.first(std::min<std::size_t>(chunk_bytes, rest.size()));
        digest.add(chunk);
        write_all(file, path, chunk);
        rest = rest.subspan(chunk.size());
      }
    }
    if (fsync(file.number()) != 0 || std::rename(partial.c_str(), path.c_str()) != 0) fail_to("write", path);
  } catch (const std::system_error&) {
    unlink(partial.c_str());  // On a full disk, give the space back.
    throw;
  }
  sync_parent(path);
  return digest.result();
}

Digest replace_file(const Path& path, std::string_view text) {
  return replace_file(path, std::array{std::as_bytes(std::span(text))});
}

void remove_file(const Path& path) {
  bool removed = false;
  for (const Path& name : {path, partial_path(path)}) {
    if (unlink(name.c_str()) == 0) {
      removed = true;
    } else if (errno != ENOENT) {
      fail_to("remove", name);
    }
  }
  if (removed) sync_parent(path);
}

void make_directory(const Path& path) {
  Path prefix;
  for (const Path& part : path) {
    prefix /= part;
    std::error_code unknown;
    if (std::filesystem::is_directory(prefix, unknown)) continue;
    if (mkdir(prefix.c_str(), 0777) != 0 && (errno != EEXIST || !std::filesystem::is_directory(prefix))) {
      fail_to("create", prefix);
    }
    sync_parent(prefix);
  }
}

AppendFile::AppendFile(Path path, int64_t kept_bytes)
    : path_(std::move(path)), descriptor_(open_for_writing(path_, O_APPEND)) {
  if (ftruncate(descriptor_.number(), kept_bytes) != 0) fail_to("write", path_);
}

void AppendFile::append(std::string_view text) const {
  write_all(descriptor_, path_, std::as_bytes(std::span(text)));
}

void AppendFile::sync() const {
  if (fsync(descriptor_.number()) != 0) fail_to("write", path_);
}

std::optional<FileDescriptor> try_lock(const Path& path) {
  FileDescriptor file = open_for_writing(path, 0);
  if (flock(file.number(), LOCK_EX | LOCK_NB) == 0) return file;
  if (errno != EWOULDBLOCK) fail_to("lock", path);
  return std::nullopt;
}

}  // namespace vitrail
