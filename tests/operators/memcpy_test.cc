// Without a device. tests/devices has the copies that leave the host.

#include "skiff/phi/backends/context_pool.h"
#include "tests/framework/io/pir_text.h"
#include "tests/support/control_flow.h"

namespace skiff::testing {
namespace {

class Memcpy : public ::testing::TestWithParam<const char*> {
 protected:
  static OpTest Copying(const DenseTensor& x, int dst_place_type = 0) {
    return OpTest(GetParam()).Input("X", x).Attr("dst_place_type", dst_place_type).Expect("Out", x);
  }
};

TEST_P(Memcpy, KeepsDtypeDimsAndLoD) {
  Copying(WithLoD(Iota({3, 2}), {0, 1, 3})).Run();
  Copying(Iota({2, 3, 2, 2})).Run();
  Copying(Tensor<int64_t>({}, {-7})).Run();
  Copying(Tensor<bool>({2}, {true, false})).Run();
  Copying(WithLoD(Iota({0, 4}), {0, 0})).Run();
}

TEST_P(Memcpy, NeedsItsAttributeAndRefusesAnArray) {
  OpTest(GetParam()).Input("X", Iota({1})).ExpectRefusal("dst_place_type");
  TestProgram p;
  const auto array = Declare(&p, "array", framework::VarType::TENSOR_ARRAY);
  EXPECT_TRUE(Refuses(
      [&] {
        p.Unary(GetParam(), array, {{"dst_place_type", 0}});
      },
      "InvalidArgument.* cannot copy a TensorArray"));
}

TEST_P(Memcpy, IsReadFromPirAsPaddleSavesIt) {
  const std::string type = pir::Type("f32", {-1, 3});
  const std::string name = phi::Format("1.%s", GetParam());
  const auto program = pir::Load(
      {pir::Data(1, "x", type),
       pir::Op(name.c_str(), {1}, {{2, type}}, {pir::Attr("dst_place_type", "0.a_i32", "0")}),
       pir::Fetch(2)});
  EXPECT_EQ(pir::OpTypes(program), Names{GetParam()});
  EXPECT_TRUE(TensorsMatch(pir::Results(program, {{"x", Iota({2, 3})}})[0], Iota({2, 3})));
}

INSTANTIATE_TEST_SUITE_P(Each, Memcpy, ::testing::Values("memcpy", "memcpy_h2d", "memcpy_d2h"));

void ExpectRefusal(const char* type, int dst_place_type, const char* pattern) {
  OpTest(type).Input("X", Iota({1})).Attr("dst_place_type", dst_place_type).ExpectRefusal(pattern);
}

TEST(MemcpyPlaceType, OutsideItsRangeHasPaddlesCategory) {
  for (int type : {-1, 6}) ExpectRefusal("memcpy", type, "OutOfRange.* must be 0 to 5");
  for (int type : {-1, 4}) ExpectRefusal("memcpy_h2d", type, "OutOfRange.* must be 0 to 3");
  for (int type : {-1, 2}) ExpectRefusal("memcpy_d2h", type, "InvalidArgument.* must be 0 .CPU.");
}

TEST(WithoutAPlugin, XpuIsRefusedWithTheReason) {
  const char* why = "Unavailable.* the XPU place needs a device plug-in";
  TestProgram p;
  p.Fetch(p.Input("x", 1));
  EXPECT_TRUE(Refuses([&] { p.DeployOn(phi::XPUPlace()); }, why));
  EXPECT_TRUE(Refuses([] { framework::Executor executor(phi::XPUPlace()); }, why));
  EXPECT_TRUE(Refuses([] { phi::CopyTo(Iota({1}), phi::XPUPlace()); }, why));
  EXPECT_TRUE(Refuses([] { phi::DeviceContextPool::Instance().Get(phi::XPUPlace()); }, why));
  ExpectRefusal("memcpy", 3, "Unimplemented.* the XPU place needs a device plug-in");
}

}  // namespace
}  // namespace skiff::testing
