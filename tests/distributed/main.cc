// One rank of the tests, and a host program as Skiff sees one. With SKIFF_TEST_OWN_MPI it starts
// MPI itself and hands over a communicator; otherwise it leaves all that to Skiff.

#include <mpi.h>

#include <algorithm>
#include <csignal>
#include <cstdlib>

#include "skiff/phi/backends/cpu/cpu_context.h"
#include "skiff/phi/backends/plugin.h"
#include "tests/distributed/rank_test.h"

namespace skiff::testing {

std::vector<phi::Place> DevicePlaces() {
  std::vector<phi::Place> devices = TestedPlaces();
  std::ranges::replace(devices, phi::CPUPlace(), phi::XPUPlace());
  return devices;
}

namespace {

const bool kOwnsMpi = std::getenv("SKIFF_TEST_OWN_MPI") != nullptr;
std::vector<sighandler_t> handlers_before_joining;
std::vector<sighandler_t> handlers_after_joining;

std::vector<sighandler_t> SignalHandlers() {
  std::vector<sighandler_t> handlers;
  for (int signal = 1; signal <= SIGSYS; ++signal) {
    struct sigaction action = {};
    sigaction(signal, nullptr, &action);
    handlers.push_back(action.sa_handler);
  }
  return handlers;
}

int RankInMpi() {
  int rank = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  return rank;
}

// Its order is the reverse of the launcher's, so that a use of MPI_COMM_WORLD would show.
void HandOverACommunicator() {
  MPI_Comm reversed = MPI_COMM_NULL;
  MPI_Comm_split(MPI_COMM_WORLD, 0, -RankInMpi(), &reversed);
  CommContext::AdoptMpi(MPI_Comm_c2f(reversed));
  MPI_Comm_free(&reversed);
}

TEST(Job, JoiningInstallsNoSignalHandler) {
  EXPECT_EQ(handlers_after_joining, handlers_before_joining);
}

TEST(Job, RingZeroIsTheCommunicatorThatWasHandedOverOrElseTheWholeJob) {
  EXPECT_GE(Size(), 2);
  EXPECT_EQ(Rank(), kOwnsMpi ? Size() - 1 - RankInMpi() : RankInMpi());
  EXPECT_EQ(&phi::CPUContext().GetCommContext(0), &World());
  EXPECT_TRUE(Refuses([] { CommContext::AdoptMpi(MPI_Comm_c2f(MPI_COMM_WORLD)); },
                      "AlreadyExists.*ring_id 0"));
  EXPECT_TRUE(Refuses([] { CommContext::AdoptMpi(12345, 9); }, "12345 is not an MPI communicator"));
}

TEST(Job, RanksShareTheMachinesCores) {
  const int cores = phi::CPUContext(INT32_MAX).threads();
  EXPECT_EQ(phi::CPUContext(0).threads(), std::max(cores / Size(), 1));
}

}  // namespace
}  // namespace skiff::testing

int main(int argc, char** argv) {
  namespace test = skiff::testing;
  ::testing::InitGoogleTest(&argc, argv);
  int level = 0;
  if (test::kOwnsMpi) MPI_Init_thread(&argc, &argv, MPI_THREAD_MULTIPLE, &level);
  test::handlers_before_joining = test::SignalHandlers();
  test::kOwnsMpi ? test::HandOverACommunicator() : void(test::World());
  test::handlers_after_joining = test::SignalHandlers();

  // For the command's tests, as the rank that is lost.
  const std::string_view word = argc > 1 ? argv[1] : "";
  if (word == "--die") std::raise(SIGKILL);
  if (word == "--vanish") std::_Exit(EXIT_SUCCESS);
  if (word == "--return") return EXIT_SUCCESS;

  skiff::phi::CommContext::SetTimeout(std::chrono::minutes(1));
  if (const char* xpu = std::getenv("SKIFF_TEST_XPU")) skiff::phi::LoadPlugin(xpu);
  const int status = RUN_ALL_TESTS();
  // Had Skiff finalised it, or if it did so at exit, MPI would end the job with an error.
  if (test::kOwnsMpi && status == EXIT_SUCCESS) MPI_Finalize();
  return status;
}
