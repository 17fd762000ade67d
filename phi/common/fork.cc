#include "skiff/phi/common/fork.h"

#include <pthread.h>

namespace skiff::phi {
namespace {

// Shared by those that hold off a fork, and taken whole by the fork. One gate before all locks
// needs no order among them. It prefers the fork, which busy threads could otherwise starve.
constexpr pthread_rwlock_t kOpenGate = PTHREAD_RWLOCK_WRITER_NONRECURSIVE_INITIALIZER_NP;
pthread_rwlock_t gate = kOpenGate;
thread_local int depth = 0;

int generation = 0;  // Changes only in a new child, which has one thread.

// A thread that forks from inside the gate, as a plug-in's initialiser may, cannot wait for others.
void BeforeFork() {
  if (depth++ == 0) pthread_rwlock_wrlock(&gate);
}

void InChild() {
  ++generation;
  gate = kOpenGate;  // To unlock it would let in waiters that do not exist here.
  if (--depth > 0) pthread_rwlock_rdlock(&gate);
}

[[gnu::constructor]] void WatchForks() { pthread_atfork(BeforeFork, AllowFork, InChild); }

}  // namespace

void HoldOffFork() {
  if (depth++ == 0) pthread_rwlock_rdlock(&gate);
}

void AllowFork() {
  if (--depth == 0) pthread_rwlock_unlock(&gate);
}

HomeProcess::HomeProcess() : generation_(generation) {}

bool HomeProcess::IsAnother() const { return generation_ != generation; }

}  // namespace skiff::phi
