// A program that has its own glog, gflags, protobuf messages, signal handlers, floating-point mode
// and locale. Each test sets one of them up, has Skiff work, and finds it as it was.

#include <gflags/gflags.h>
#include <glog/logging.h>
#include <google/protobuf/descriptor.h>
#include <google/protobuf/stubs/logging.h>

#include <atomic>
#include <cfenv>
#include <clocale>
#include <cmath>
#include <csignal>
#include <filesystem>
#include <locale>
#include <thread>

#include "framework.pb.h"
#include "skiff/phi/api/call.h"
#include "tests/embedding/network.h"
#include "tests/support/in_child.h"

// Named like flags of the `skiff` command, which the library must not have claimed.
DEFINE_int32(threads, 0, "The host's own.");
DEFINE_bool(log_late, false, "Start glog only after Skiff has worked.");

namespace skiff::testing {
namespace {

using framework::ProgramFormat;

// Protobuf has something to say about each of these, unless it is told not to.
void FailSomeLoads() {
  const std::string good = SerializeProgram(Network().program(), ProgramFormat::kBinary);
  std::string not_utf8 = good;
  not_utf8.replace(not_utf8.find("sigmoid"), 2, "\xff\xfe");
  const std::string lacks_a_required_field("\x0a\x02\x08\x00", 4);
  for (const std::string& bytes : {good.substr(0, good.size() / 2), not_utf8,
                                   lacks_a_required_field, std::string("blocks { idx: 0 }"),
                                   std::string("blocks { what"), std::string("{\"program\": ")}) {
    Config config;
    config.SetModelBuffer(bytes.data(), bytes.size(), "", 0);
    EXPECT_THROW(Predictor{config}, phi::EnforceNotMet);
  }
  EXPECT_THROW(Predictor{Config("absent")}, phi::EnforceNotMet);
}

class Host : public ::testing::Test {
 protected:
  // Loads, from text so that numbers are parsed, and runs on threads. It must print nothing.
  DenseTensor Work() {
    ::testing::internal::CaptureStdout();
    ::testing::internal::CaptureStderr();
    framework::Model model{framework::ParseProgram(text_), {}};
    for (const std::string& name : network_.parameters()->LocalVarNames()) {
      model.parameters.SetTensor(name, network_.parameters()->GetTensor(name));
    }
    predictor_ = std::make_unique<Predictor>(std::move(model), Config());
    DenseTensor answer = Predict(predictor_.get(), feeds_)[0];
    FailSomeLoads();
    const std::string printed = ::testing::internal::GetCapturedStdout();
    EXPECT_EQ(printed + ::testing::internal::GetCapturedStderr(), "");
    return answer;
  }

  TestProgram network_ = Network();
  const std::string text_ = SerializeProgram(network_.program(), ProgramFormat::kText);
  const FeedMap feeds_ = {{"x", Random({1, 8, 80, 80}, 1)}};
  std::unique_ptr<Predictor> predictor_;
};

struct Sink : google::LogSink {
  Sink() { google::AddLogSink(this); }
  ~Sink() override { google::RemoveLogSink(this); }
  void send(google::LogSeverity /*severity*/, const char* /*path*/, const char* /*file*/,
            int /*line*/, const google::LogMessageTime& /*time*/, const char* message,
            size_t size) override {
    text.append(message, size);
  }
  std::string text;
};

TEST_F(Host, StartsGlogItselfAndHearsFromSkiffOnlyWhenItAsks) {
  Sink sink;
  Work();
  EXPECT_EQ(google::IsGoogleLoggingInitialized(), !FLAGS_log_late);
  if (FLAGS_log_late) google::InitGoogleLogging("host");  // It aborts if this is the second time.
  LOG(INFO) << "the host's";
  EXPECT_EQ(sink.text, "the host's");

  FLAGS_v = 3;
  Work();
  FLAGS_v = 0;
  EXPECT_NE(sink.text.find("conv2d"), std::string::npos);
}

TEST_F(Host, KeepsItsFlagsAndGainsNone) {
  const std::string before = gflags::CommandlineFlagsIntoString();
  Work();
  EXPECT_EQ(gflags::CommandlineFlagsIntoString(), before);
  EXPECT_EQ(FLAGS_threads, 7);
  std::vector<gflags::CommandLineFlagInfo> flags;
  gflags::GetAllFlags(&flags);
  for (const gflags::CommandLineFlagInfo& flag : flags) {
    EXPECT_TRUE(flag.filename.ends_with("host_test.cc") ||
                flag.filename.find("src/") != std::string::npos)
        << flag.name << " of " << flag.filename;
  }
}

int protobuf_messages = 0;

TEST_F(Host, KeepsItsOwnFrameworkProtoAndProtobufsLogHandler) {
  google::protobuf::LogHandler* const count = [](auto, auto, auto, const std::string&) {
    ++protobuf_messages;
  };
  google::protobuf::LogHandler* usual = google::protobuf::SetLogHandler(count);
  Work();
  EXPECT_EQ(google::protobuf::SetLogHandler(usual), count);
  EXPECT_EQ(protobuf_messages, 0);

  paddle::framework::proto::ProgramDesc own;
  ASSERT_TRUE(own.ParseFromString("\x0a\x04host"));
  EXPECT_EQ(own.DebugString(), "owner: \"host\"\n");
  EXPECT_EQ(google::protobuf::DescriptorPool::generated_pool()->FindFileByName("framework.proto"),
            own.GetDescriptor()->file());
}

// Each signal's handler, and whether this thread blocks it.
std::vector<std::pair<sighandler_t, int>> SignalState() {
  sigset_t mask;
  pthread_sigmask(SIG_BLOCK, nullptr, &mask);
  std::vector<std::pair<sighandler_t, int>> state;
  for (int signal = 1; signal <= SIGSYS; ++signal) {
    struct sigaction action = {};
    sigaction(signal, nullptr, &action);
    state.emplace_back(action.sa_handler, sigismember(&mask, signal));
  }
  return state;
}

std::atomic<int> signals_handled = 0;

// Without SA_RESTART, so that system calls are interrupted.
void CountSignal(int signal) {
  struct sigaction action = {};
  action.sa_handler = [](int) { ++signals_handled; };
  sigaction(signal, &action, nullptr);
}

TEST_F(Host, KeepsItsSignalHandlersAndInterruptsSkiffHarmlessly) {
  CountSignal(SIGUSR1);
  const auto before = SignalState();
  const DenseTensor want = Work();
  {
    const std::jthread pest([worker = pthread_self()](const std::stop_token& stop) {
      do {
        pthread_kill(worker, SIGUSR1);
        std::this_thread::sleep_for(std::chrono::microseconds(50));
      } while (!stop.stop_requested());
    });
    EXPECT_TRUE(TensorsMatch(Work(), want, 0));
    EXPECT_TRUE(
        PassesInChild([&] { EXPECT_TRUE(TensorsMatch(Answer(predictor_.get()), want, 0)); }));
  }
  EXPECT_GT(signals_handled, 0);
  EXPECT_EQ(SignalState(), before);
}

TEST_F(Host, GetsTheSignalThatItWaitsForThoughSkiffsThreadsWereStartedFirst) {
  Work();
  sigset_t wanted;
  sigemptyset(&wanted);
  sigaddset(&wanted, SIGTERM);
  pthread_sigmask(SIG_BLOCK, &wanted, nullptr);
  kill(getpid(), SIGTERM);  // If another thread took it, the process would end.
  Answer(predictor_.get());
  int signal = 0;
  sigwait(&wanted, &signal);
  pthread_sigmask(SIG_UNBLOCK, &wanted, nullptr);
  EXPECT_EQ(signal, SIGTERM);
}

TEST_F(Host, KeepsItsRoundingAndTrapsWhichChangeNoAnswer) {
  const DenseTensor want = Work();
  const phi::api::Tensor zero(Iota({1}));
  std::feclearexcept(FE_ALL_EXCEPT);
  std::fesetround(FE_UPWARD);
  feenableexcept(FE_INVALID | FE_DIVBYZERO | FE_OVERFLOW);
  const int traps = fegetexcept();

  const DenseTensor got = Work();
  const phi::api::Tensor log_of_zero = phi::api::Call("log", zero);
  TestProgram p;
  p.Fetch(p.Binary("elementwise_add", p.Unary("log", p.Constant(zero.dense())),
                   p.Unary("log", p.Input("x", 1))));
  const DenseTensor logs = Predict(p.Deploy().get(), {{"x", zero.dense()}})[0];

  const volatile float one = 1;
  EXPECT_GT(one + 1e-20F, one);
  EXPECT_EQ(fegetexcept(), traps);
  std::fesetenv(FE_DFL_ENV);
  EXPECT_TRUE(TensorsMatch(got, want, 0));
  EXPECT_EQ(logs.data<float>()[0], -INFINITY);
  EXPECT_EQ(log_of_zero.data<float>()[0], -INFINITY);
}

TEST_F(Host, KeepsItsLocaleWhichChangesNoNumber) {
  struct Continental : std::numpunct<char> {
    char do_decimal_point() const override { return ','; }
    char do_thousands_sep() const override { return ' '; }
    std::string do_grouping() const override { return "\3"; }
  };
  const DenseTensor want = Work();
  const std::locale own(std::locale::classic(), new Continental);
  std::locale::global(own);
  // To try a real one too, name it in LC_ALL.
  const char* chosen = std::setlocale(LC_ALL, "");
  const std::string name = chosen != nullptr ? chosen : "C";

  EXPECT_TRUE(TensorsMatch(Work(), want, 0));
  EXPECT_EQ(SerializeProgram(network_.program(), ProgramFormat::kText), text_);
  EXPECT_EQ(phi::Format("%s %d", 0.5, 10000), "0.5 10000");

  EXPECT_EQ(std::setlocale(LC_ALL, nullptr), name);
  EXPECT_EQ(std::locale::global(std::locale::classic()), own);
}

TEST_F(Host, IsLeftNoThreadAndNoOpenFile) {
  const auto count = [](const char* folder) {
    return std::distance(std::filesystem::directory_iterator(folder), {});
  };
  const auto files = count("/proc/self/fd");
  const auto threads = count("/proc/self/task");
  Work();
  Answer(Network().Deploy().get());
  Predictor(Config("examples/digits")).Clone();
  predictor_.reset();
  EXPECT_EQ(count("/proc/self/fd"), files);
  // The kernel may list a thread for a moment after it has been joined.
  for (int i = 0; i < 1000 && count("/proc/self/task") > threads; ++i) usleep(10'000);
  EXPECT_LE(count("/proc/self/task"), threads);
}

}  // namespace
}  // namespace skiff::testing

int main(int argc, char** argv) {
  ::testing::InitGoogleTest(&argc, argv);
  gflags::ParseCommandLineFlags(&argc, &argv, /*remove_flags=*/true);
  google::SetLogDestination(google::GLOG_INFO, "");  // No files.
  if (!FLAGS_log_late) google::InitGoogleLogging("host");
  return RUN_ALL_TESTS();
}
