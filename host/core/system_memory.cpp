#include "host/core/system_memory.hpp"

#include <algorithm>
#include <cstdint>
#include <fstream>
#include <optional>
#include <string>

namespace reckon {
namespace {

namespace fs = std::filesystem;

struct CgroupFiles {
  const char* mount;
  const char* limit;
  const char* usage;
  const char* reclaimable;  // A key in memory.stat: page cache counts as used, but gives way.
};
constexpr CgroupFiles kCgroupV1 = {"sys/fs/cgroup/memory", "memory.limit_in_bytes",
                                   "memory.usage_in_bytes", "total_inactive_file"};
constexpr CgroupFiles kCgroupV2 = {"sys/fs/cgroup", "memory.max", "memory.current",
                                   "inactive_file"};

// The number after the word `key`, or the file's first word when there is no key.
std::optional<std::size_t> read_number(const fs::path& path, const std::string& key = {}) {
  std::ifstream file(path);
  std::string word;
  while (word != key && file >> word) {
  }
  std::size_t number = 0;
  if (file >> number) return number;
  return std::nullopt;
}

std::size_t cgroup_headroom(const fs::path& root, const CgroupFiles& files, fs::path group) {
  std::size_t least = SIZE_MAX;
  for (;; group = group.parent_path()) {
    const fs::path folder = root / files.mount / group;
    if (const auto limit = read_number(folder / files.limit)) {
      std::size_t used = read_number(folder / files.usage).value_or(0);
      used -= std::min(used, read_number(folder / "memory.stat", files.reclaimable).value_or(0));
      least = std::min(least, *limit - std::min(*limit, used));
    }
    if (group.empty()) return least;
  }
}

}  // namespace

std::size_t memory_headroom(const fs::path& root) {
  const auto kibibytes = read_number(root / "proc/meminfo", "MemAvailable:");
  std::size_t least = kibibytes ? *kibibytes * 1024 : SIZE_MAX;

  std::ifstream groups(root / "proc/self/cgroup");
  std::string id;
  std::string controllers;
  std::string group;
  while (std::getline(groups, id, ':') && std::getline(groups, controllers, ':') &&
         std::getline(groups, group)) {
    if (!controllers.empty() && controllers != "memory") continue;
    const CgroupFiles& files = controllers.empty() ? kCgroupV2 : kCgroupV1;
    least = std::min(least, cgroup_headroom(root, files, fs::path(group).relative_path()));
  }
  return least;
}

}  // namespace reckon
