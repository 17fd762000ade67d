// Times p_send against a bare MPI_Send, in turns in one run of two ranks.
//
//   mpirun -n 2 build/bin/skiff_send_bench [MEGABYTES]

#include <mpi.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <functional>
#include <string>

#include "skiff/framework/builder/program_builder.h"
#include "skiff/framework/inference/predictor.h"
#include "skiff/phi/distributed/comm_context.h"

namespace skiff::benchmarks {
namespace {

constexpr int kRounds = 21;
constexpr int kMessagesPerRound = 20;

struct Way {
  const char* name;
  std::function<void()> transfer;  // Rank 0 sends one message, and rank 1 receives it.
  std::vector<double> seconds = {};

  void TimeOneRound() {
    MPI_Barrier(MPI_COMM_WORLD);
    const double start = MPI_Wtime();
    for (int i = 0; i < kMessagesPerRound; ++i) transfer();
    MPI_Barrier(MPI_COMM_WORLD);
    seconds.push_back((MPI_Wtime() - start) / kMessagesPerRound);
  }

  double Median() {
    std::ranges::sort(seconds);
    return seconds[seconds.size() / 2];
  }
};

std::unique_ptr<Predictor> MakeProgram(bool sends, const phi::DenseTensor& message) {
  framework::ProgramBuilder builder;
  if (sends) {
    builder.Op("p_send", {{"x", {builder.Parameter("x", message)}}}, {{"peer", 1}});
  } else {
    builder.Fetch(builder.Op("p_recv", {}, {{"out_shape", message.dims().ToVector()}}));
  }
  return std::make_unique<Predictor>(builder.TakeModel(), Config());
}

void Run(int megabytes) {
  phi::CommContext& world = phi::CommContext::World();
  PADDLE_ENFORCE(world.size() == 2 && megabytes > 0 && megabytes < 2048,
                 phi::errors::InvalidArgument("it takes two ranks, and 1 to 2047 megabytes"));
  const bool sends = world.rank() == 0;
  const int count = megabytes << 18;
  phi::DenseTensor message(phi::DataType::FLOAT32, {count});
  std::memset(message.bytes(), 1, message.nbytes());
  const std::unique_ptr<Predictor> program = MakeProgram(sends, message);
  Way ways[] = {
      {"MPI_Send",
       [&] {
         sends
             ? MPI_Send(message.bytes(), count, MPI_FLOAT, 1, 0, MPI_COMM_WORLD)
             : MPI_Recv(message.bytes(), count, MPI_FLOAT, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
       }},
      {"CommContext::Send", [&] { sends ? world.Send(message, 1) : world.Receive(&message, 0); }},
      {"p_send in a program", [&] { program->Run(); }},
  };
  for (int round = 0; round < kRounds; ++round) {
    for (Way& way : ways) way.TimeOneRound();
  }
  if (!sends) return;
  for (Way& way : ways) {
    std::printf("%-20s %d MB  %7.3f ms  %6.2f GB/s  %4.0f%% of MPI_Send\n", way.name, megabytes,
                way.Median() * 1e3, static_cast<double>(message.nbytes()) / way.Median() / 1e9,
                100 * ways[0].Median() / way.Median());
  }
}

}  // namespace
}  // namespace skiff::benchmarks

int main(int argc, char** argv) {
  try {
    skiff::benchmarks::Run(argc > 1 ? std::stoi(argv[1]) : 16);
  } catch (const std::exception& error) {
    std::fprintf(stderr, "skiff_send_bench: %s\n", error.what());
    return EXIT_FAILURE;
  }
}
