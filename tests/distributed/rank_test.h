// For the tests in this folder, which all ranks of a job run together, in the same order.
#pragma once

#include "skiff/phi/core/device_context.h"
#include "skiff/phi/distributed/comm_context.h"
#include "tests/support/control_flow.h"

namespace skiff::testing {

using phi::CommContext;
using phi::Format;
using phi::ReduceType;

#define SKIFF_LIST_DATA_TYPE(type, dtype, name) DataType::dtype,
inline constexpr DataType kEveryDataType[] = {SKIFF_FOR_EACH_DATA_TYPE(SKIFF_LIST_DATA_TYPE)};
#undef SKIFF_LIST_DATA_TYPE

// Floats enough that MPI sends them only once their receiver has come.
inline constexpr int64_t kLarge = 100'003;

inline CommContext& World() { return CommContext::World(); }
inline int Rank() { return World().rank(); }
inline int Size() { return World().size(); }
inline int Next() { return (Rank() + 1) % Size(); }
inline int Previous() { return (Rank() + Size() - 1) % Size(); }

// The XPU test device, and each device of SKIFF_TEST_DEVICES.
std::vector<phi::Place> DevicePlaces();

inline ::testing::AssertionResult Same(const DenseTensor& got, const DenseTensor& want) {
  return TensorsMatch(got, want, 0);
}

inline void Send(TestProgram* p, const std::string& x, int peer) {
  p->Op("p_send", {{"x", {x}}}, {{"peer", peer}, {"dynamic_shape", true}});
}

inline std::string Receive(TestProgram* p, int peer) {
  return p->Op("p_recv", {}, {{"peer", peer}, {"dynamic_shape", true}});
}

inline DenseTensor ReceiveAny(int peer) {
  DenseTensor message;
  World().Receive(&message, peer, /*dynamic_shape=*/true);
  return message;
}

}  // namespace skiff::testing
