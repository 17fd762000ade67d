#include "tools/ranks.h"

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <filesystem>
#include <future>

#include "skiff/phi/distributed/comm_context.h"
#include "skiff/phi/distributed/launch.h"
#include "tools/model_flags.h"

namespace skiff::tools {
namespace {

using phi::CommContext;

Ranks joined;

// MPI's start waits for ever on a process that never calls it, and nothing can interrupt it.
CommContext& JoinInTime() {
  const auto timeout = CommContext::timeout();
  if (phi::LaunchedRanks() == 1 || timeout.count() == 0) return CommContext::World();
  // A short timeout is meant for messages: a healthy start takes seconds on a busy machine.
  constexpr double kShortest = 10;
  constexpr double kLongest = 1e6;
  const std::chrono::duration<double> limit(std::clamp(timeout.count(), kShortest, kLongest));
  std::future<void> watchdog;
  std::promise<void> done;  // Its end, on any way out, releases the watchdog.
  watchdog = std::async(std::launch::async, [limit, started = done.get_future()] {
    if (started.wait_for(limit) == std::future_status::ready) return;
    std::fprintf(stderr, "skiff: not all %d ranks have joined after %g s (--comm-timeout)\n",
                 phi::LaunchedRanks(), limit.count());
    std::_Exit(EXIT_FAILURE);
  });
  CommContext::SetTimeout(limit);
  CommContext& world = CommContext::World();
  CommContext::SetTimeout(timeout);
  return world;
}

void MakeRing(const std::string& word, CommContext& world) {
  const size_t cut = word.find('=');
  const std::optional<int> ring_id = ParseNonNegative<int>(word.substr(0, cut));
  PADDLE_ENFORCE(cut != std::string::npos && ring_id,
                 errors::InvalidArgument("--ring takes %s, not '%s'", kRing.value, word));
  std::vector<int> ranks;
  for (int64_t rank : ParseSizes(kRing, word.substr(cut + 1), ',')) {
    PADDLE_ENFORCE_LT(rank, world.size(),
                      errors::InvalidArgument("--ring names rank %d, but the job's size is %d",
                                              rank, world.size()));
    ranks.push_back(static_cast<int>(rank));
  }
  if (std::ranges::count(ranks, world.rank()) > 0) world.Subgroup(ranks, *ring_id);
}

}  // namespace

Ranks JoinRanks(const Arguments& arguments) {
  CommContext::SetTimeout(std::chrono::duration<double>(
      arguments.Amount(kCommTimeout, CommContext::timeout().count())));
  CommContext& world = JoinInTime();
  joined = {world.rank(), world.size()};
  for (const std::string& word : arguments.Values(kRing)) MakeRing(word, world);
  return joined;
}

std::string LeaveAndClaimFolder(const std::string& folder) {
  // With the last slash, "out" and "out/" are one path even before the folder exists.
  std::error_code unreadable;
  const auto path =
      std::filesystem::weakly_canonical(std::filesystem::absolute(folder, unreadable), unreadable);
  const uint64_t own = folder.empty() ? 0 : std::filesystem::hash_value(path / "") | 1;
  const std::vector<uint64_t> claims = phi::LeaveJob(own);
  const bool is_first = std::ranges::find(claims, own) - claims.begin() == joined.rank;
  return is_first || folder.empty() ? folder : phi::Format("%s/rank%d", folder, joined.rank);
}

std::string RankLabel() { return joined.size == 1 ? "" : phi::Format("rank %d: ", joined.rank); }

}  // namespace skiff::tools
