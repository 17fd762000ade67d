#include "skiff/phi/api/tensor.h"

#include "skiff/phi/api/call.h"
#include "skiff/phi/api/dlpack.h"
#include "tests/support/op_test.h"

namespace skiff::testing {
namespace {

namespace api = phi::api;
using phi::CPUPlace;

TEST(EagerTensor, ACopyHasMemoryOfItsOwnEvenOnTheSamePlace) {
  api::Tensor x(WithLoD(Iota({3, 2}), {0, 1, 3}));
  const api::Tensor copy = x.copy_to(CPUPlace(), /*blocking=*/false);
  x.mutable_data<float>()[0] = 9;
  EXPECT_TRUE(TensorsMatch(copy.dense(), WithLoD(Iota({3, 2}), {0, 1, 3})));
}

TEST(EagerTensor, ACopyOntoItsSourceLeavesOtherHandlesWithTheOldTensor) {
  api::Tensor x(Iota({2}));
  const api::Tensor old = x;
  api::copy(x, CPUPlace(), true, &x);
  x.mutable_data<float>()[0] = 9;
  EXPECT_TRUE(TensorsMatch(x.dense(), Tensor<float>({2}, {9, 1})));
  EXPECT_TRUE(TensorsMatch(old.dense(), Iota({2})));
}

TEST(EagerTensor, EmptyUnsetAndUndefinedTensorsCopyToTheSame) {
  api::Tensor dst(Iota({2}));
  api::copy(api::Tensor(Iota({2, 0})), CPUPlace(), true, &dst);
  EXPECT_TRUE(dst.initialized());
  EXPECT_EQ(dst.dims(), (DDim{2, 0}));
  api::copy(api::Tensor(DenseTensor()), CPUPlace(), true, &dst);
  EXPECT_TRUE(dst.defined());
  EXPECT_FALSE(dst.initialized());
  api::copy(api::Tensor(), CPUPlace(), true, &dst);
  EXPECT_FALSE(dst.defined());
}

TEST(EagerTensor, SelectedRowsCopyWithTheirRowsAndHeight) {
  phi::SelectedRows rows;
  rows.set_dtype(DataType::FLOAT32);
  rows.set_dims({10, 3});
  *rows.mutable_rows() = {7, 2};
  *rows.mutable_value() = Iota({2, 3});
  const api::Tensor x(rows);
  for (const api::Tensor& copy : {x.copy_to(CPUPlace(), true), api::Call("memcpy", x, 0)}) {
    const phi::SelectedRows got = copy.selected_rows();
    EXPECT_EQ(got.height(), 10);
    EXPECT_EQ(got.rows(), rows.rows());
    EXPECT_NE(got.value().bytes(), rows.value().bytes());
    EXPECT_TRUE(TensorsMatch(got.value(), rows.value()));
  }
  EXPECT_TRUE(Refuses([&] { x.data<float>(); }, "is a SelectedRows, not a DenseTensor"));
}

TEST(EagerTensor, MisuseIsRefused) {
  const api::Tensor x(Iota({2}));
  EXPECT_TRUE(Refuses([] { api::Tensor().dims(); }, "the tensor is undefined"));
  EXPECT_TRUE(Refuses([&] { x.data<int>(); }, "float32 where int32 is needed"));
  EXPECT_TRUE(Refuses([&] { x.copy_to(phi::XPUPlace(), true); }, "needs a device plug-in"));
  EXPECT_TRUE(Refuses([&] { api::copy(x, CPUPlace(), true, nullptr); }, "a tensor to write to"));
  EXPECT_TRUE(Refuses([] { api::Tensor(phi::TensorArray()).copy_to(CPUPlace(), true); },
                      "cannot copy a TensorArray"));
}

TEST(EagerTensor, ItTakesOnlyWhatKernelsCanTrust) {
  const auto refuses = [](void (*spoil)(DenseTensor*), const char* pattern) {
    DenseTensor dense = Iota({2, 2, 2});
    spoil(&dense);
    return Refuses([&] { api::Tensor{dense}; }, pattern);
  };
  EXPECT_TRUE(refuses([](DenseTensor* x) { x->Resize({9}); }, "too little memory"));
  EXPECT_TRUE(refuses([](DenseTensor* x) { x->set_lod({{0, 3}}); }, "must rise from 0 to 2"));
  EXPECT_TRUE(refuses([](DenseTensor* x) { x->set_layout(phi::DataLayout::NHWC); }, "row-major"));
}

// tests/docs_test.py keeps docs/eager.md the same as this.
TEST(EagerTensor, TheExampleOfTheDocsRuns) {
  using namespace skiff::phi;
  using api::Tensor;

  Tensor x(MakeTensor<float>({2, 2}, {1, -2, 3, 4}));
  Tensor y = api::Call("relu", api::Call("matmul", x, x, /*trans_x=*/false, /*trans_y=*/false));

  static const api::KernelHandle<Tensor, int, std::vector<Tensor>*> unstack("unstack");
  std::vector<Tensor> rows(2);
  unstack(y, /*axis=*/0, &rows);

  Tensor last = rows[1].copy_to(CPUPlace(), /*blocking=*/false);
  Tensor shared = api::FromDLPack(api::ToDLPack(last));
  const float* elements = shared.data<float>();  // 15, 10

  EXPECT_EQ(Floats(elements, elements + 2), (Floats{15, 10}));
}

}  // namespace
}  // namespace skiff::testing
