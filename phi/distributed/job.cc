#include "skiff/phi/distributed/job.h"

#include <dlfcn.h>
#include <sched.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <filesystem>
#include <set>

#include "absl/strings/numbers.h"
#include "skiff/phi/backends/cpu/cpu_info.h"
#include "skiff/phi/backends/plugin.h"
#include "skiff/phi/core/device_context.h"
#include "skiff/phi/distributed/channel.h"
#include "skiff/phi/distributed/launch.h"
#include "skiff/phi/distributed/lone_transport.h"

namespace skiff::phi {
namespace {

// Finds the ranks that may run on the same cores as this one.
void ShareCoresAmong(CommContext& world) {
  struct Seat {
    char host[256];
    cpu_set_t cores;
  } own{};
  gethostname(own.host, sizeof(own.host) - 1);
  sched_getaffinity(0, sizeof(own.cores), &own.cores);
  DenseTensor seats(DataType::UINT8, {sizeof(Seat)});
  std::memcpy(seats.bytes(), &own, sizeof(Seat));
  world.AllGather(seats, &seats);
  const std::span all(reinterpret_cast<Seat*>(seats.bytes()), world.size());
  ShareCores(static_cast<int>(std::ranges::count_if(all, [&](Seat& other) {
    CPU_AND(&other.cores, &other.cores, &own.cores);
    return std::strcmp(other.host, own.host) == 0 && CPU_COUNT(&other.cores) > 0;
  })));
}

// After a failure MPI is left as it is, since finalising it would wait for the others. The launcher
// then ends them.
void LeaveAtExit(int status, void* rank_pid) {
  const bool is_forked_child = getpid() != *static_cast<const pid_t*>(rank_pid);
  if (status != EXIT_SUCCESS || is_forked_child) return;
  try {
    LeaveJob();
  } catch (const EnforceNotMet& error) {
    std::fflush(stdout);
    std::fprintf(stderr, "skiff: %s\n", error.what());  // No caller is left to tell.
    AbortJob(EXIT_FAILURE);
  }
}

}  // namespace

int LaunchedRanks() {
  for (const char* name : {"OMPI_COMM_WORLD_SIZE", "PMI_SIZE", "SLURM_STEP_NUM_TASKS"}) {
    const char* text = std::getenv(name);
    if (int size = 0; text != nullptr && absl::SimpleAtoi(text, &size)) return std::max(size, 1);
  }
  return 1;
}

Job& Job::Instance() {
  static auto* job = new Job;  // Never destroyed, since it is left while the process exits.
  return *job;
}

MpiModule& Job::Mpi() {
  const std::lock_guard lock(mutex_);
  if (mpi_ != nullptr) return *mpi_;
  const std::string path = OwnModulePath("mpi");
  std::error_code unreadable;
  PADDLE_ENFORCE(std::filesystem::exists(path, unreadable),
                 errors::PreconditionNotMet("this Skiff was built without MPI: install Open MPI "
                                            "(libopenmpi-dev and openmpi-bin), and build it again "
                                            "to get %s. Skiff's docs/install.md says how",
                                            path));
  void* library = dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL);
  void* get = library != nullptr ? dlsym(library, "SkiffGetMpi") : nullptr;
  PADDLE_ENFORCE_NOT_NULL(get, errors::PreconditionNotMet("cannot load the MPI module: %s; install "
                                                          "Open MPI (openmpi-bin)",
                                                          dlerror()));
  return *(mpi_ = reinterpret_cast<decltype(&SkiffGetMpi)>(get)());
}

void Job::StartMpi() {
  if (state_ != State::kAlone) return;
  if (Mpi().Initialize()) {
    state_ = State::kOwnsMpi;
    static pid_t rank_pid = getpid();
    on_exit(LeaveAtExit, &rank_pid);
  } else {
    state_ = State::kGuest;
    Mpi().BeforeFinalize([] { Instance().SayGoodbye(0); });
  }
}

CommContext& Job::JoinWorld() {
  const int launched = LaunchedRanks();
  if (launched == 1) return Add(NewLoneTransport(), 0, "");
  StartMpi();
  std::unique_ptr<Transport> world = Mpi().OpenWorld();
  PADDLE_ENFORCE_EQ(
      world->size(), launched,
      errors::PreconditionNotMet("%d processes were started, but MPI sees %d: use the "
                                 "mpirun of Skiff's MPI, or srun --mpi=pmix",
                                 launched, world->size()));
  return Adopt(std::move(world), 0);
}

void Job::JoinIfLaunched() {
  const std::lock_guard lock(mutex_);
  if (groups_.empty() && LaunchedRanks() > 1) JoinWorld();
}

CommContext& Job::Ring(int ring_id) {
  const std::lock_guard lock(mutex_);
  if (const auto found = rings_.find(ring_id); found != rings_.end()) return *found->second;
  PADDLE_ENFORCE_EQ(ring_id, 0,
                    errors::Unavailable("no group has the ring_id %d; ring 0 is the whole job, and "
                                        "--ring or CommContext::Subgroup makes others",
                                        ring_id));
  return JoinWorld();
}

CommContext& Job::RingForOperators(int ring_id) {
  const std::lock_guard lock(mutex_);
  if (!has_adopted_) Mpi();
  return Ring(ring_id);
}

void Job::CheckRingIsFree(int ring_id) const {
  PADDLE_ENFORCE_GE(ring_id, 0, errors::InvalidArgument("a ring_id cannot be %d", ring_id));
  PADDLE_ENFORCE(!rings_.contains(ring_id),
                 errors::AlreadyExists("there already is a group with the ring_id %d", ring_id));
}

CommContext& Job::Add(std::unique_ptr<Transport> transport, int ring_id, std::string name) {
  groups_.emplace_back(
      new CommContext(std::make_unique<Channel>(std::move(transport), ring_id, std::move(name))));
  if (ring_id != CommContext::kNoRing) rings_[ring_id] = groups_.back().get();
  return *groups_.back();
}

CommContext& Job::Adopt(std::unique_ptr<Transport> transport, int ring_id) {
  const std::lock_guard lock(mutex_);
  CheckRingIsFree(ring_id);
  PADDLE_ENFORCE_NOT_NULL(transport, errors::InvalidArgument("a ring needs a transport"));
  has_adopted_ = true;
  if (ring_id != 0) return Add(std::move(transport), ring_id, Format(" of ring %d", ring_id));
  CommContext& world = Add(std::move(transport), 0, "");
  ShareCoresAmong(world);
  return world;
}

CommContext& Job::AdoptMpi(int communicator, int ring_id) {
  const std::lock_guard lock(mutex_);
  CheckRingIsFree(ring_id);
  std::unique_ptr<Transport> transport = Mpi().Open(communicator);
  StartMpi();  // It is running, or Open would have thrown.
  return Adopt(std::move(transport), ring_id);
}

CommContext& Job::Subgroup(Channel& parent, const std::vector<int>& ranks, int ring_id) {
  std::unique_lock lock(mutex_);
  const auto key = std::tuple(&parent, ranks, ring_id);
  if (const auto found = subgroups_.find(key); found != subgroups_.end()) return *found->second;
  if (ring_id != CommContext::kNoRing) CheckRingIsFree(ring_id);
  lock.unlock();  // Other threads may need their rings before the members can come.

  for (int member : ranks) parent.CheckRank("Subgroup", "member", member);
  const std::set<int> members(ranks.begin(), ranks.end());
  PADDLE_ENFORCE(members.size() == ranks.size() && members.contains(parent.rank()),
                 errors::InvalidArgument("%s cannot make the group %s, which must name it, and no "
                                         "rank twice",
                                         parent.Self(), ranks));
  const std::string name = ring_id == CommContext::kNoRing ? Format(" of the group %s", ranks)
                                                           : Format(" of ring %d", ring_id);
  const auto turn = parent.Agree(
      {.call = CommCall::kSubgroup, .note = std::hash<std::string>()(Print(ranks) + name)}, ranks);
  std::unique_ptr<Transport> transport = parent.transport().Subset(ranks);
  lock.lock();
  return *(subgroups_[key] = &Add(std::move(transport), ring_id, name));
}

void Job::SayGoodbye(uint64_t note) {
  const std::lock_guard lock(mutex_);
  for (const auto& group : groups_) {
    group->channel_->SayGoodbye(note);
    group->channel_->Break("it has left the job");
  }
}

std::vector<uint64_t> Job::Leave(uint64_t note) {
  const std::lock_guard lock(mutex_);
  if (state_ != State::kOwnsMpi) return {};
  for (const auto& group : groups_) group->channel_->CheckUsable();
  SayGoodbye(note);
  const auto is_waiting = [](const auto& group) { return !group->channel_->PollGoodbyes(); };
  for (const Patience pace; std::ranges::count_if(groups_, is_waiting) > 0;) pace.Pause();
  state_ = State::kLeft;
  mpi_->Finalize();
  return rings_.at(0)->channel_->notes();
}

void Job::Abort(int status) {
  const std::lock_guard lock(mutex_);
  if (state_ == State::kOwnsMpi) mpi_->Abort(status);
}

std::vector<uint64_t> LeaveJob(uint64_t note) { return Job::Instance().Leave(note); }

void AbortJob(int status) { Job::Instance().Abort(status); }

CommContext& CommContext::Get(int ring_id) { return Job::Instance().Ring(ring_id); }

CommContext& CommContext::AdoptMpi(int communicator, int ring_id) {
  return Job::Instance().AdoptMpi(communicator, ring_id);
}

CommContext& CommContext::Adopt(std::unique_ptr<Transport> transport, int ring_id) {
  return Job::Instance().Adopt(std::move(transport), ring_id);
}

CommContext& CommContext::Subgroup(const std::vector<int>& ranks, int ring_id) {
  return Job::Instance().Subgroup(*channel_, ranks, ring_id);
}

CommContext& DeviceContext::GetCommContext(int ring_id) const {
  return Job::Instance().RingForOperators(ring_id);
}

}  // namespace skiff::phi
