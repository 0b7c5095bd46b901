#include "machine/resource_limits.h"

#include <algorithm>
#include <fstream>
#include <limits>
#include <sstream>
#include <string>
#include <vector>

namespace vitrail {
namespace {

namespace fs = std::filesystem;

std::vector<std::string> split(const std::string& text, char separator) {
  std::vector<std::string> parts;
  std::istringstream stream(text);
  for (std::string part; std::getline(stream, part, separator);) parts.push_back(part);
  return parts;
}

bool lists(const std::string& comma_separated, const std::string& name) {
  return ("," + comma_separated + ",").find("," + name + ",") != std::string::npos;
}

/// The numbers at the start of a file: none if it is missing or says "max".
std::vector<int64_t> read_numbers(const fs::path& file) {
  std::vector<int64_t> numbers;
  std::ifstream stream(file);
  for (int64_t number = 0; stream >> number;) numbers.push_back(number);
  return numbers;
}

std::optional<int64_t> read_number(const fs::path& file) {
  const auto numbers = read_numbers(file);
  return numbers.empty() ? std::nullopt : std::optional(numbers.front());
}

/// The number after `key` in a file of "key number" lines.
std::optional<int64_t> read_entry(const fs::path& file, const std::string& key) {
  std::ifstream stream(file);
  for (std::string line; std::getline(stream, line);) {
    std::istringstream words(line);
    std::string word;
    int64_t number = 0;
    if (words >> word >> number && word == key) return number;
  }
  return std::nullopt;
}

/// This process's group in the v1 hierarchy of a controller, or in the v2 hierarchy if `controller` is empty.
std::optional<fs::path> own_group(const fs::path& root, const std::string& controller) {
  std::ifstream stream(root / "proc/self/cgroup");
  std::string id;
  std::string controllers;
  std::string group;
  while (std::getline(stream, id, ':') && std::getline(stream, controllers, ':') &&
         std::getline(stream, group)) {
    if (lists(controllers, controller)) return group;
  }
  return std::nullopt;
}

/// The directories of this process's group and of its visible ancestors, in either version's hierarchy.
std::vector<fs::path> enclosing_groups(const fs::path& root, const std::string& controller) {
  std::vector<fs::path> directories;
  std::ifstream mounts(root / "proc/self/mountinfo");
  for (std::string line; std::getline(mounts, line);) {
    // id parent device subtree mount-point options [optional...] - type source super-options
    const auto fields = split(line, ' ');
    if (fields.size() < 10) continue;
    const std::string& type = fields[fields.size() - 3];
    const bool unified = type == "cgroup2";
    if (!unified && (type != "cgroup" || !lists(fields.back(), controller))) continue;
    const auto group = own_group(root, unified ? "" : controller);
    if (!group) continue;

    // A container sees only a subtree of the hierarchy.
    const fs::path below_mount = group->lexically_relative(fields[3]);
    if (below_mount.empty() || *below_mount.begin() == "..") continue;
    directories.push_back(root / fs::path(fields[4]).relative_path());
    for (const fs::path& step : below_mount) directories.push_back(directories.back() / step);
  }
  return directories;
}

std::optional<double> quota_of(const fs::path& group) {
  std::vector<int64_t> quota_and_period = read_numbers(group / "cpu.max");
  if (quota_and_period.size() != 2) {
    quota_and_period = {read_number(group / "cpu.cfs_quota_us").value_or(-1),
                        read_number(group / "cpu.cfs_period_us").value_or(-1)};
  }
  if (quota_and_period[0] <= 0 || quota_and_period[1] <= 0) return std::nullopt;
  return static_cast<double>(quota_and_period[0]) / static_cast<double>(quota_and_period[1]);
}

/// What one cgroup version calls its memory figures.
struct MemoryNames {
  const char* limit;
  const char* usage;
  const char* active_cache;
  const char* inactive_cache;
};

constexpr MemoryNames v1_memory{"memory.limit_in_bytes", "memory.usage_in_bytes", "total_active_file",
                                "total_inactive_file"};
constexpr MemoryNames v2_memory{"memory.max", "memory.current", "active_file", "inactive_file"};

constexpr int64_t unlimited = std::numeric_limits<int64_t>::max();

int64_t headroom_of(const fs::path& group, const MemoryNames& names) {
  const auto limit = read_number(group / names.limit);
  if (!limit) return unlimited;
  const int64_t cache = read_entry(group / "memory.stat", names.active_cache).value_or(0) +
                        read_entry(group / "memory.stat", names.inactive_cache).value_or(0);
  const int64_t held = std::max<int64_t>(read_number(group / names.usage).value_or(0) - cache, 0);
  return std::max<int64_t>(*limit - held, 0);
}

}  // namespace

std::optional<double> cpu_quota(const fs::path& root) {
  std::optional<double> tightest;
  for (const fs::path& group : enclosing_groups(root, "cpu")) {
    const auto quota = quota_of(group);
    if (quota && (!tightest || *quota < *tightest)) tightest = quota;
  }
  return tightest;
}

int64_t memory_headroom_bytes(const fs::path& root) {
  const auto available_kib = read_entry(root / "proc/meminfo", "MemAvailable:");
  int64_t headroom = available_kib ? *available_kib * 1024 : unlimited;
  for (const fs::path& group : enclosing_groups(root, "memory")) {
    headroom = std::min({headroom, headroom_of(group, v1_memory), headroom_of(group, v2_memory)});
  }
  return headroom;
}

}  // namespace vitrail
