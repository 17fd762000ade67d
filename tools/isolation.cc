#include "tools/isolation.h"

#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>

#include <cerrno>
#include <csignal>
#include <cstdio>
#include <cstring>
#include <span>
#include <stdexcept>

#include "absl/cleanup/cleanup.h"
#include "tools/child_process.h"
#include "tools/command.h"

namespace skiff::tools {
namespace {

// In memory that parent and child share, where the results follow it.
struct Progress {
  size_t finished;
  bool has_thrown;
  char text[4096];  // What the job is doing, or what it threw.

  void Say(const char* words) { std::snprintf(text, sizeof(text), "%s", words); }
};

[[noreturn]] void Work(int patience, const Job& job, Progress* progress, std::span<int> results) {
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  const rlimit no_core_file{};
  setrlimit(RLIMIT_CORE, &no_core_file);
  std::signal(SIGALRM, SIG_DFL);
  const Announce announce = [&](const std::string& doing) {
    progress->Say(doing.c_str());
    alarm(patience);
  };
  try {
    for (; progress->finished < results.size(); ++progress->finished) {
      announce("");
      results[progress->finished] = job(progress->finished, announce);
      alarm(0);  // Whoever reads the output may take their time.
      PADDLE_ENFORCE_EQ(std::fflush(stdout), 0,
                        errors::External("cannot write to standard output"));
    }
  } catch (const std::exception& error) {
    std::fflush(stdout);
    progress->Say(error.what());
    progress->has_thrown = true;
  }
  std::_Exit(EXIT_SUCCESS);  // Static objects are the parent's to destroy.
}

std::string DescribeDeath(int status, int patience) {
  if (!WIFSIGNALED(status))
    return phi::Format("it ended the process with status %d", WEXITSTATUS(status));
  if (WTERMSIG(status) == SIGALRM)
    return phi::Format("it hangs: it did not return in %d seconds", patience);
  return phi::Format("it crashed: %s", strsignal(WTERMSIG(status)));
}

}  // namespace

std::vector<int> RunIsolated(size_t count, int patience, const Job& job, const OnDeath& on_death) {
  const size_t size = sizeof(Progress) + count * sizeof(int);
  void* shared = mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  PADDLE_ENFORCE_NE(shared, MAP_FAILED,
                    errors::ResourceExhausted("cannot share memory: %s", std::strerror(errno)));
  const absl::Cleanup unmap = [&] { munmap(shared, size); };
  auto* progress = new (shared) Progress{};
  const std::span results(reinterpret_cast<int*>(progress + 1), count);
  while (progress->finished < count) {
    std::fflush(stdout);  // Or the child would write it again.
    const pid_t child = fork();
    PADDLE_ENFORCE_GE(
        child, 0, errors::ResourceExhausted("cannot start a process: %s", std::strerror(errno)));
    if (child == 0) Work(patience, job, progress, results);
    const int status = WaitFor(child);
    if (progress->has_thrown) throw std::runtime_error(progress->text);
    PADDLE_ENFORCE(!WIFSIGNALED(status) || WTERMSIG(status) != SIGPIPE,
                   errors::External("cannot write to standard output"));
    if (progress->finished == count) break;
    const size_t index = progress->finished++;
    results[index] = on_death(index, DescribeDeath(status, patience), progress->text);
  }
  return {results.begin(), results.end()};
}

}  // namespace skiff::tools
