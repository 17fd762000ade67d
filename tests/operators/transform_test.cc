#include <cmath>
#include <limits>

#include "tests/support/op_test.h"

namespace skiff::testing {
namespace {

TEST(Cast, TruncatesFloatsTowardsZero) {
  constexpr int kLowest = std::numeric_limits<int>::lowest();
  OpTest("cast")
      .Input("X", Tensor<float>({1, 2, 2}, {1.9, -1.9, 1e20, NAN}))
      .Attr("out_dtype", DataType::INT32)
      .Expect("Out", Tensor<int>({1, 2, 2}, {1, -1, kLowest, kLowest}))
      .Run();
}

TEST(Cast, ReachesBoolAndTheNarrowFloats) {
  OpTest("cast")
      .Input("X", Tensor<double>({3}, {0, 0.25, -3}))
      .Attr("out_dtype", 0)
      .Expect("Out", Tensor<bool>({3}, {false, true, true}))
      .Run();
  OpTest("cast")
      .Input("X", Tensor<phi::bfloat16>({1}, {phi::bfloat16(1.5F)}))
      .Attr("out_dtype", DataType::FLOAT16)
      .Expect("Out", Tensor<phi::float16>({1}, {phi::float16(1.5F)}))
      .Run();
  OpTest("cast").Input("X", Iota({1})).Attr("out_dtype", 24).ExpectRefusal("no dtype complex128");
}

TEST(Cast, TruncatesToSixteenBitsForPaddle2AndRoundsForPaddle3) {
  const auto check = [&]<typename Half>(Half /*tag*/, bool round, float x, float want) {
    OpTest("cast")
        .Input("X", Tensor<float>({2}, {x, -x}))
        .Attr("out_dtype", phi::kDataTypeOf<Half>)
        .Attr("round_to_nearest", round)
        .Expect("Out", Tensor<Half>({2}, {Half(want), Half(-want)}))
        .Tolerance(0)
        .Run();
  };
  check(phi::float16(), false, 2051.5, 2050);
  check(phi::float16(), true, 2051.5, 2052);
  check(phi::bfloat16(), false, 259.5, 258);
  check(phi::bfloat16(), true, 259.5, 260);
  check(phi::bfloat16(), true, 257, 256);
}

TEST(Assign, CopiesElementsAndLoD) {
  for (const char* type : {"assign", "share_data"}) {
    const DenseTensor x = WithLoD(Iota({2, 3, 2}), {0, 2});
    OpTest(type).Input("X", x).Expect("Out", x).Run();
  }
}

TEST(Transpose, PermutesDimensions) {
  for (const char* type : {"transpose", "transpose2"}) {
    OpTest(type)
        .Input("X", Tensor<int8_t>({1, 2, 3}, {0, 1, 2, 3, 4, 5}))
        .Attr("axis", Ints{-1, 0, 1})
        .Expect("Out", Tensor<int8_t>({3, 1, 2}, {0, 3, 1, 4, 2, 5}))
        .Run();
  }
  OpTest("transpose2")
      .Input("X", Iota({}, 4))
      .Attr("axis", Ints{})
      .Expect("Out", Iota({}, 4))
      .Run();
}

TEST(Transpose, CoversTilesThatTheEdgesCut) {
  for (const DDim& dims : {DDim{2, 3, 1500}, {2, 1500, 3}, {3, 37, 150}}) {
    DenseTensor want(DataType::FLOAT32, {dims[0], dims[2], dims[1]});
    for (int64_t i = 0; i < want.numel(); ++i) {
      const int64_t plane = dims[1] * dims[2];
      const int64_t source = i / plane * plane + i % dims[1] * dims[2] + i % plane / dims[1];
      want.data<float>()[i] = static_cast<float>(source);
    }
    OpTest("transpose2")
        .Input("X", Iota(dims))
        .Attr("axis", Ints{0, 2, 1})
        .Expect("Out", want)
        .Tolerance(0)
        .Run();
  }
}

TEST(Transpose, RefusesWhatIsNoPermutation) {
  OpTest("transpose2")
      .Input("X", Iota({2, 2}))
      .Attr("axis", Ints{0, 0})
      .ExpectRefusal("no permutation");
  OpTest("transpose2")
      .Input("X", Iota({2, 2}))
      .Attr("axis", Ints{0})
      .ExpectRefusal("no permutation");
  OpTest("transpose2")
      .Input("X", Iota({2, 2}))
      .Attr("axis", Ints{0, 2})
      .ExpectRefusal("out of range");
}

TEST(TransferLayout, LeavesDimsAndElementsAsTheyAre) {
  OpTest("transfer_layout")
      .Input("X", Iota({2, 3, 4, 5}))
      .Attr("dst_layout", "NHWC")
      .Expect("Out", Iota({2, 3, 4, 5}))
      .Run();
}

}  // namespace
}  // namespace skiff::testing
