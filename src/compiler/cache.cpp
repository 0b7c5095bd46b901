#include "compiler/cache.h"

#include <llvm/ADT/SmallString.h>
#include <llvm/Support/CachePruning.h>
#include <llvm/Support/Error.h>
#include <llvm/Support/FileSystem.h>
#include <llvm/Support/Path.h>

#include <cstdlib>
#include <fstream>
#include <sstream>

namespace vitrail {
namespace {

/// Covers the key too, so that an entry under the wrong name is refused.
std::string checksum(Digest key, std::string_view content) { return key.add(content).hex(); }

}  // namespace

std::filesystem::path DiskCache::default_folder() {
  if (const char* chosen = std::getenv("VITRAIL_CACHE"); chosen != nullptr && *chosen != 0) return chosen;
  llvm::SmallString<128> base;
  return llvm::sys::path::cache_directory(base) ? std::filesystem::path(base.c_str()) / "vitrail" : "";
}

// LLVM's pruning touches only files with this prefix.
std::filesystem::path DiskCache::path_of(const Digest& key) const {
  return folder_ / ("llvmcache-" + key.hex());
}

std::optional<std::string> DiskCache::find(const Digest& key) const {
  if (folder_.empty()) return std::nullopt;
  std::ifstream file(path_of(key), std::ios::binary);
  std::string recorded;
  std::getline(file, recorded);
  std::ostringstream content;
  content << file.rdbuf();
  return recorded == checksum(key, content.view()) ? std::optional(std::move(content).str()) : std::nullopt;
}

void DiskCache::store(const Digest& key, std::string_view content) const {
  // The entries are code that will run, so the folder is the owner's alone.
  if (folder_.empty() || llvm::sys::fs::create_directories(folder_.string(), true, llvm::sys::fs::owner_all))
    return;
  llvm::SmallString<128> name;
  if (llvm::sys::fs::createUniqueFile(path_of(key).string() + "-%%%%%%%%", name)) return;
  const std::filesystem::path temporary = name.c_str();
  std::ofstream file(temporary, std::ios::binary);
  file << checksum(key, content) << '\n' << content;
  file.close();
  std::error_code ignored;
  if (file) std::filesystem::rename(temporary, path_of(key), ignored);
  std::filesystem::remove(temporary, ignored);
}

void DiskCache::prune() const {
  llvm::CachePruningPolicy policy;
  policy.Expiration = {};
  policy.MaxSizePercentageOfAvailableSpace = 0;
  policy.MaxSizeBytes = std::uint64_t{1} << 30U;
  llvm::pruneCache(folder_.string(), policy);
}

}  // namespace vitrail
