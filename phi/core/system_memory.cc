#include "skiff/phi/core/system_memory.h"

#include <algorithm>
#include <array>
#include <fstream>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"

namespace skiff::phi {
namespace {

using Keys = std::span<const char* const>;

constexpr size_t kKilobyte = 1024;

struct CgroupFiles {
  const char* mount;
  const char* limit;
  const char* usage;
  std::array<const char*, 2> cached;  // Keys of memory.stat.
};
constexpr CgroupFiles kVersion1 = {"/sys/fs/cgroup/memory",
                                   "/memory.limit_in_bytes",
                                   "/memory.usage_in_bytes",
                                   {"total_active_file", "total_inactive_file"}};
constexpr CgroupFiles kVersion2 = {
    "/sys/fs/cgroup", "/memory.max", "/memory.current", {"active_file", "inactive_file"}};

std::optional<size_t> ReadNumber(const std::string& path) {
  std::string word;
  size_t number = 0;
  if (std::ifstream(path) >> word && absl::SimpleAtoi(word, &number)) return number;
  return std::nullopt;  // Also for "max".
}

// The sum of the numbers that follow the keys, if the file has the first of them.
std::optional<size_t> ReadSum(const std::string& path, Keys keys) {
  std::ifstream file(path);
  size_t sum = 0;
  bool found = false;
  for (std::string word; file >> word;) {
    const auto key = std::ranges::find(keys, word);
    size_t number = 0;
    if (key == keys.end() || !(file >> word) || !absl::SimpleAtoi(word, &number)) continue;
    sum += number;
    found = found || key == keys.begin();
  }
  return found ? std::optional(sum) : std::nullopt;
}

// In a container, the mount is the group itself, and the folders below it may not exist.
void ApplyCgroup(const std::string& root, const CgroupFiles& files, std::string group,
                 SystemMemory* memory) {
  constexpr size_t kNoLimit = size_t{1} << 62;  // Version 1 has no word for it.
  for (;; group.erase(group.rfind('/'))) {
    const std::string folder = absl::StrCat(root, files.mount, group);
    if (const size_t limit = ReadNumber(folder + files.limit).value_or(kNoLimit);
        limit < kNoLimit) {
      const size_t room = limit + ReadSum(folder + "/memory.stat", files.cached).value_or(0);
      const size_t left = room - std::min(room, ReadNumber(folder + files.usage).value_or(0));
      if (left < memory->available) *memory = {left, "the control group", memory->touched};
    }
    if (group.find('/') == std::string::npos) return;
  }
}

}  // namespace

SystemMemory ReadSystemMemory(const std::string& root) {
  SystemMemory memory;
  if (const auto left = ReadSum(root + "/proc/meminfo", std::array{"MemAvailable:", "SwapFree:"})) {
    memory.available = *left * kKilobyte;
  }
  // Sandboxes that imitate Linux give only the whole resident size.
  const std::string status = root + "/proc/self/status";
  std::optional<size_t> touched = ReadSum(status, std::array{"RssAnon:", "VmSwap:"});
  if (!touched) touched = ReadSum(status, std::array{"VmRSS:"});
  memory.touched = touched ? *touched * kKilobyte : SIZE_MAX;

  std::ifstream groups(root + "/proc/self/cgroup");
  for (std::string line; std::getline(groups, line);) {
    // "0::/group" for version 2, and "4:memory:/group" for version 1.
    const std::vector<std::string> fields = absl::StrSplit(line, absl::MaxSplits(':', 2));
    if (fields.size() != 3 || !(fields[1].empty() || fields[1] == "memory")) continue;
    ApplyCgroup(root, fields[1].empty() ? kVersion2 : kVersion1, fields[2] == "/" ? "" : fields[2],
                &memory);
  }
  return memory;
}

}  // namespace skiff::phi
