// Sends and receives: what arrives, in which order, and what is refused.

#include <unistd.h>

#include <cstdlib>

#include "tests/distributed/rank_test.h"

namespace skiff::testing {
namespace {

// Different on each rank, and exact in every dtype.
DenseTensor Message(int rank, const DDim& dims, DataType dtype = DataType::FLOAT32) {
  DenseTensor message(dtype, dims);
  for (int64_t i = 0; i < message.numel(); ++i)
    phi::SetElement((i + int64_t{7} * rank) % 101, i, &message);
  return message;
}

DenseTensor Large(int rank) { return Iota({kLarge}, rank); }

TEST(Messages, EveryDataTypeGoesRoundTheRingUnderBothNames) {
  TestProgram p;
  FeedMap feeds;
  std::vector<DenseTensor> want;
  for (const DataType dtype : kEveryDataType) {
    const std::string x = p.Input(ToString(dtype), 2, dtype);
    feeds[x] = Message(Rank(), {2, 3}, dtype);
    for (const bool dynamic : {false, true}) {
      const AttributeMap to = {{"peer", Next()}, {"dynamic_shape", dynamic}};
      const AttributeMap from = {{"peer", Previous()},
                                 {"dynamic_shape", dynamic},
                                 {"dtype", dtype},
                                 {"out_shape", dynamic ? Ints() : Ints{2, 3}}};
      p.Op("p_send", {{"x", {x}}}, to);
      p.Op("send_v2", {{"X", {x}}}, to);
      for (const char* type : {"recv_v2", "p_recv"}) {
        p.Fetch(p.Op(type, {}, from));
        want.push_back(Message(Previous(), {2, 3}, dtype));
      }
    }
  }
  const std::vector<DenseTensor> got = Predict(p.Deploy().get(), feeds);
  for (size_t i = 0; i < want.size(); ++i) EXPECT_TRUE(Same(got[i], want[i])) << "message " << i;
}

TEST(Messages, DynamicShapesChangeFromRunToRunAndMayBeEmpty) {
  TestProgram p;
  Send(&p, p.Input("x", 2), Next());
  p.Fetch(p.Unary("relu", Receive(&p, Previous())));
  const auto predictor = p.Deploy();
  for (const DDim& dims : {DDim{2, 3}, DDim{0, 4}, DDim{300, 301}, DDim{1, 1}}) {
    EXPECT_TRUE(Same(Predict(predictor.get(), {{"x", Message(Rank(), dims)}})[0],
                     Message(Previous(), dims)));
  }
}

TEST(Messages, EagerCallsCarryScalarsEmptyTensorsAndLoD) {
  const std::vector<DenseTensor> sent = {Iota({}, 4), Iota({3, 0}), WithLoD(Iota({5}), {0, 2, 5})};
  if (Rank() == 0) {
    for (const DenseTensor& x : sent) World().Send(x, 1, /*dynamic_shape=*/true);
    World().Send(Iota({0}), 1);
    World().Send(Iota({2, 3}), 1);
  } else if (Rank() == 1) {
    for (const DenseTensor& x : sent) EXPECT_TRUE(Same(ReceiveAny(0), x));
    for (const DDim& dims : {DDim{0}, DDim{6}}) {
      DenseTensor out(DataType::FLOAT32, dims);
      World().Receive(&out, 0);
      EXPECT_TRUE(Same(out, Iota(dims)));
    }
  }
}

// Each rank receives from the others in the order in which they come to send to it last.
TEST(Messages, AllRanksSendToAllAndThenReceiveEvenUnderAProfiler) {
  TestProgram p;
  const std::string x = p.Input("x", 1);
  for (int step = 1; step <= Size(); ++step) Send(&p, x, (Rank() + step) % Size());
  for (int step = 0; step < Size(); ++step) p.Fetch(Receive(&p, (Rank() + step) % Size()));
  const auto predictor = p.Deploy();
  int events = 0;
  for (int run = 0; run < 3; ++run) {
    if (run == 2) predictor->SetProfiler([&](const framework::StepEvent&) { ++events; });
    const std::vector<DenseTensor> got = Predict(predictor.get(), {{"x", Large(Rank() + run)}});
    for (int step = 0; step < Size(); ++step) {
      EXPECT_TRUE(Same(got[step], Large((Rank() + step) % Size() + run)));
    }
  }
  EXPECT_GE(events, 2 * Size());
}

TEST(Messages, TheyKeepTheProgramsOrderWhicheverIsReadyFirst) {
  TestProgram p;
  const std::string x = p.Input("x", 1);
  Send(&p, p.Unary("scale", x, {{"bias", 5}}), Next());
  Send(&p, x, Next());
  for (int i = 0; i < 2; ++i) p.Fetch(Receive(&p, Previous()));
  const std::vector<DenseTensor> got = Predict(p.Deploy().get(), {{"x", Large(Rank())}});
  EXPECT_TRUE(Same(got[0], Large(Previous() + 5)));
  EXPECT_TRUE(Same(got[1], Large(Previous())));
}

// The others take rank 0's first message only after they have had the result of its later work.
TEST(Messages, WorkGoesOnWhileASendWaitsForItsReceiver) {
  DenseTensor sum;
  if (Rank() == 0) {
    TestProgram p;
    const std::string x = p.Input("x", 1);
    Send(&p, x, 1);
    p.Fetch(p.Op("broadcast", {{"x", {p.Unary("scale", x, {{"bias", 3}})}}}));
    sum = Predict(p.Deploy().get(), {{"x", Large(0)}})[0];
  } else {
    World().Broadcast(Large(0), 0, &sum);
  }
  EXPECT_TRUE(Same(sum, Large(3)));
  if (Rank() == 1) {
    EXPECT_TRUE(Same(ReceiveAny(0), Large(0)));
  }
}

TEST(Messages, ALoopSendsEachValueOfItsVariableBeforeAnyIsReceived) {
  TestProgram p;
  const std::string x = p.Unary("assign", p.Input("x", 1));
  const std::string turns = p.Constant(Int(3));
  Send(&p, x, Next());
  Repeat(&p, turns, [&](const std::string&) {
    Send(&p, x, Next());
    p.Assign(p.Unary("scale", x, {{"bias", 1}}), x);
  });
  const std::string sum = p.Unary("assign", Receive(&p, Previous()));
  Repeat(&p, turns, [&](const std::string&) {
    p.Assign(p.Binary("elementwise_add", sum, Receive(&p, Previous())), sum);
  });
  p.Fetch(sum);
  EXPECT_TRUE(Same(Predict(p.Deploy().get(), {{"x", Large(Rank())}})[0],
                   Iota({kLarge}, 4 * Previous() + 0 + 0 + 1 + 2, 4)));
}

TEST(Messages, AStateIsSentAsItWasBeforeItsUpdate) {
  TestProgram p;
  const std::string state = p.Constant(Large(Rank()));
  Send(&p, state, Next());
  p.AppendOp({"scale", {{"X", {state}}}, {{"Out", {state}}}, {{"bias", 1}}});
  p.Fetch(Receive(&p, Previous()));
  const auto predictor = p.Deploy();
  for (int run = 0; run < 2; ++run) {
    EXPECT_TRUE(Same(Predict(predictor.get(), {})[0], Large(Previous() + run)));
  }
}

TEST(Messages, AnArrayIsSentAsItStandsWithItsLengthAndShapes) {
  TestProgram p;
  const std::string array = Declare(&p, "array", framework::VarType::TENSOR_ARRAY);
  const auto write = [&](int64_t position, const DenseTensor& element) {
    p.AppendOp({"write_to_array",
                {{"X", {p.Constant(element)}}, {"I", {p.Constant(Int(position))}}},
                {{"Out", {array}}}});
  };
  const auto exchange = [&] {
    p.Op("p_send_array", {{"x", {array}}}, {{"peer", Next()}});
    return p.Op("p_recv_array", {}, {{"peer", Previous()}});
  };
  p.Fetch(p.Unary("lod_array_length", exchange()));
  write(0, Large(Rank()));
  write(2, Iota({0, 2}));
  const std::string received = exchange();
  write(0, Iota({1}));
  p.Fetch(p.Unary("lod_array_length", received));
  for (const int position : {0, 2}) {
    p.Fetch(p.Op("read_from_array", {{"X", {received}}, {"I", {p.Constant(Int(position))}}}));
  }
  const std::vector<DenseTensor> got = Predict(p.Deploy().get(), {});
  EXPECT_TRUE(Same(got[0], Int(0)));
  EXPECT_TRUE(Same(got[1], Int(3)));
  EXPECT_TRUE(Same(got[2], Large(Previous())));
  EXPECT_TRUE(Same(got[3], Iota({0, 2})));
}

TEST(Messages, ADevicesTensorsAreStagedThroughPinnedMemory) {
  for (const phi::Place device : DevicePlaces()) {
    TestProgram p;
    p.Op("p_send", {{"x", {p.Unary("relu", p.Input("x", 1))}}}, {{"peer", Next()}});
    const AttributeMap from = {{"peer", Previous()}, {"out_shape", Longs{kLarge}}};
    p.Fetch(p.Unary("relu", p.Op("p_recv", {}, from)));
    const auto predictor = p.DeployOn(device);
    EXPECT_EQ(StepTypes(*predictor),
              (Names{"memcpy_h2d", "relu", "p_send", "p_recv", "relu", "memcpy_d2h"}));
    phi::Allocator& pinned = phi::GetAllocator(phi::Place::Pinned(device.backend()));
    pinned.ResetPeaks();
    for (int run = 0; run < 2; ++run) {
      EXPECT_TRUE(
          Same(Predict(predictor.get(), {{"x", Large(Rank() + run)}})[0], Large(Previous() + run)));
    }
    EXPECT_GE(pinned.stats().peak_allocated, kLarge * sizeof(float));
    EXPECT_EQ(pinned.stats().allocated, 0);
  }
}

TEST(Messages, WhatIsOnTheHostDoesNotVisitTheDevice) {
  TestProgram p;
  Send(&p, p.Input("x", 1), Next());
  p.Fetch(Receive(&p, Previous()));
  const auto predictor = p.DeployOn(phi::XPUPlace());
  EXPECT_EQ(StepTypes(*predictor), (Names{"p_send", "p_recv"}));
  EXPECT_TRUE(Same(Predict(predictor.get(), {{"x", Large(Rank())}})[0], Large(Previous())));
}

TEST(Messages, OneOfOverTwoGibibytesArrivesWhole) {
  constexpr int64_t kCount = (int64_t{1} << 28) + 5;
  const int64_t memory = sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE);
  if (std::getenv("SKIFF_TEST_HUGE") == nullptr || memory < (int64_t{16} << 30)) {
    GTEST_SKIP() << "it needs SKIFF_TEST_HUGE and 16 GiB of memory";
  }
  // Only the pages that are written take memory and time. The last element is among them.
  constexpr int64_t kStride = (kCount - 1) / 260;
  if (Rank() == 0) {
    DenseTensor x(DataType::INT64, {kCount});
    for (int64_t i = kCount - 1; i >= 0; i -= kStride) x.data<int64_t>()[i] = i;
    World().Send(x, 1, /*dynamic_shape=*/true);
  } else if (Rank() == 1) {
    const DenseTensor got = ReceiveAny(0);
    ASSERT_EQ(got.dims(), DDim{kCount});
    for (int64_t i = kCount - 1; i >= 0; i -= kStride) ASSERT_EQ(got.data<int64_t>()[i], i);
  }
}

TEST(Messages, AMismatchNamesBothRanksAndLeavesTheGroupUsable) {
  const struct {
    DenseTensor sent;
    bool dynamic_send;
    bool dynamic_receive;
    const char* error;
  } cases[] = {
      {Converted(Large(0), DataType::INT32), false, false,
       R"(dtype mismatch: p_recv on rank 1 expects float32\[6\], but rank 0 calls p_send of int32)"},
      {Converted(Iota({6}), DataType::INT32), true, true, "dtype mismatch.*rank 1.*rank 0"},
      {Iota({7}), false, false, R"(size mismatch.*rank 1.*\[6\].*rank 0.*\[7\])"},
      {Iota({6}), true, false, "dynamic_shape mismatch.*rank 1.*rank 0.*with dynamic_shape"},
      {Iota({6}), false, true, "dynamic_shape mismatch.*rank 1.*with dynamic_shape.*rank 0"},
  };
  DenseTensor out(DataType::FLOAT32, {6});
  for (const auto& each : cases) {
    if (Rank() == 0) World().Send(each.sent, 1, each.dynamic_send);
    if (Rank() != 1) continue;
    EXPECT_TRUE(Refuses([&] { World().Receive(&out, 0, each.dynamic_receive); }, each.error));
  }
  if (Rank() == 0) {
    World().SendList({Iota({2})}, 1);
    World().Send(Iota({2}), 1);
  } else if (Rank() == 1) {
    EXPECT_TRUE(Refuses([] { World().ReceiveList(0, DataType::INT64); },
                        "dtype mismatch: p_recv_array on rank 1.*rank 0"));
    EXPECT_TRUE(Refuses([] { World().ReceiveList(0); }, "expects an array.*rank 0 calls p_send "));
  }
}

TEST(Messages, AWaitEndsAtTheTimeoutOrWhenAnotherActorFails) {
  TestProgram p;
  p.Fetch(Receive(&p, Previous()));
  const AttributeMap to_nobody = {{"peer", Size()}};
  p.Op("send_v2", {{"X", {p.Constant(Iota({1}))}}}, to_nobody);
  const auto timeout = CommContext::timeout();
  CommContext::SetTimeout({});
  EXPECT_TRUE(Refuses([&] { p.Deploy()->Run(); },
                      Format("send_v2 on rank %d has rank %d as its peer", Rank(), Size())));
  CommContext::SetTimeout(std::chrono::milliseconds(20));
  EXPECT_TRUE(
      Refuses([] { ReceiveAny(Previous()); },
              Format("p_recv on rank %d timed out waiting for rank %d", Rank(), Previous())));
  CommContext::SetTimeout(timeout);

  World().Barrier();
  World().Send(Iota({2}), Next(), /*dynamic_shape=*/true);
  EXPECT_TRUE(Same(ReceiveAny(Previous()), Iota({2})));
}

}  // namespace
}  // namespace skiff::testing
