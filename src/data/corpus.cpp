#include "data/corpus.h"

#include <algorithm>

#include "data/byte_tokenizer.h"
#include "support/error.h"

namespace vitrail {
namespace {

namespace fs = std::filesystem;

constexpr int64_t block_bytes = 1048576;
constexpr int64_t most_fingerprinted_blocks = 1024;
constexpr std::size_t most_mappings = 16384;  // Linux allows a process 65,530.

std::vector<Path> files_below(const Path& folder, const Corpus::FolderTest& is_skipped) {
  std::vector<Path> files;
  try {
    fs::recursive_directory_iterator walk(folder, fs::directory_options::follow_directory_symlink);
    for (; walk != fs::end(walk); ++walk) {
      if (walk->path().filename().string().starts_with('.') ||
          (walk->is_directory() && is_skipped && is_skipped(walk->path()))) {
        walk.disable_recursion_pending();
      } else if (!walk->is_directory()) {
        files.push_back(walk->path());
      }
    }
  } catch (const fs::filesystem_error& error) {
    reject("cannot read the folder {}: {}", folder.string(), error.code().message());
  }
  std::ranges::sort(files);
  return files;
}

}  // namespace

Corpus::Corpus(const std::vector<std::string>& paths, const FolderTest& is_skipped) {
  if (paths.empty()) reject("--data is required: give a text file or a folder");
  for (const std::string& path : paths) {
    const int64_t size_before = size_;
    std::error_code unreadable;
    if (fs::is_directory(path, unreadable)) {
      for (const Path& file : files_below(path, is_skipped)) add_file(file);
    } else {
      add_file(path);
    }
    if (size_ == size_before) reject("{} is empty", path);
  }
}

void Corpus::add_file(const Path& path) {
  const int64_t size = InputFile(path).size();
  if (size > 0) files_.push_back({path, size_, size});
  size_ += size;
}

std::size_t Corpus::file_at(int64_t position) const {
  return std::ranges::upper_bound(files_, position, {}, &File::start) - files_.begin() - 1;
}

std::span<const std::uint8_t> Corpus::mapped_from(int64_t position) {
  const std::size_t index = file_at(position);
  const File& file = files_[index];
  if (!mappings_.contains(index)) {
    if (mappings_.size() == most_mappings) mappings_.erase(mappings_.begin());
    const InputFile input(file.path);
    if (input.size() < file.size) reject("{} became shorter while it was in use", file.path.string());
    mappings_.emplace(index, input.map());
  }
  const auto* bytes = reinterpret_cast<const std::uint8_t*>(mappings_.at(index).get());
  return std::span(bytes, file.size).subspan(position - file.start);
}

void Corpus::read(int64_t start, std::span<std::int32_t> tokens) {
  ensure(start >= 0 && start + std::ssize(tokens) <= size_, "a read stays inside the corpus");
  while (!tokens.empty()) {
    const auto available = mapped_from(start);
    const int64_t count = std::min(std::ssize(available), std::ssize(tokens));
    std::copy_n(available.begin(), count, tokens.begin());
    tokens = tokens.subspan(count);
    start += count;
  }
}

// Scans go round the mappings, which would fetch a page at a time and leave them all resident.
std::vector<std::uint8_t> Corpus::read_block(int64_t index) const {
  int64_t position = index * block_bytes;
  std::vector<std::uint8_t> block(std::min(block_bytes, size_ - position));
  for (auto rest = std::as_writable_bytes(std::span(block)); !rest.empty();) {
    const File& file = files_[file_at(position)];
    const int64_t count = std::min(std::ssize(rest), file.start + file.size - position);
    InputFile(file.path).read(position - file.start, rest.first(count));
    rest = rest.subspan(count);
    position += count;
  }
  return block;
}

Digest Corpus::fingerprint() const {
  const int64_t blocks = ceil_div(size_, block_bytes);
  const int64_t samples = std::min(blocks, most_fingerprinted_blocks);
  Digest digest;
  digest.add(size_);
  for (int64_t sample = 0; sample < samples; ++sample) {
    const auto block = read_block(sample * (blocks - 1) / std::max<int64_t>(samples - 1, 1));
    digest.add(Digest::of(std::as_bytes(std::span(block))));
  }
  return digest;
}

void Corpus::check_vocabulary(int64_t vocab) const {
  if (vocab >= byte_vocab) return;
  int largest = -1;
  int64_t position = 0;
  for (int64_t index = 0; index < ceil_div(size_, block_bytes); ++index) {
    const auto block = read_block(index);
    const auto found = std::ranges::max_element(block);
    if (*found > largest) {
      largest = *found;
      position = (index * block_bytes) + (found - block.begin());
    }
  }
  if (largest >= vocab) {
    const File& file = files_[file_at(position)];
    reject("{} has the byte {} at offset {}, which needs a vocabulary of {} or more, not {}",
           file.path.string(), largest, position - file.start, largest + 1, vocab);
  }
}

}  // namespace vitrail
