#include "skiff/phi/backends/cpu/cpu_info.h"

#include <sched.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <fstream>

#include "skiff/phi/core/ddim.h"

namespace skiff::phi {
namespace {

std::atomic<int> sharing_ranks = 1;

}  // namespace

int UsableCores() {
  cpu_set_t mask;
  int64_t cores = sched_getaffinity(0, sizeof(mask), &mask) == 0 ? CPU_COUNT(&mask)
                                                                 : sysconf(_SC_NPROCESSORS_ONLN);
  // Workers spin, so more of them than the quota allows would spend it on waiting for each other.
  // Without a limit the file says "max", which does not parse.
  int64_t quota = 0;
  int64_t period = 0;
  std::ifstream limit("/sys/fs/cgroup/cpu.max");
  limit.imbue(std::locale::classic());  // In the host's, a space may join digits.
  if (limit >> quota >> period && period > 0) {
    cores = std::min(cores, CeilDiv(quota, period));
  }
  return static_cast<int>(std::max<int64_t>(cores, 1));
}

void ShareCores(int ranks) { sharing_ranks = std::max(ranks, 1); }

int DefaultThreads() { return std::max(UsableCores() / sharing_ranks, 1); }

int64_t L2CacheBytes() {
  // glibc reports 0 on Arm; no core that Skiff is for has less than this.
  constexpr int64_t kSmallest = int64_t{256} << 10;
  static const int64_t bytes = std::max<int64_t>(sysconf(_SC_LEVEL2_CACHE_SIZE), kSmallest);
  return bytes;
}

}  // namespace skiff::phi
