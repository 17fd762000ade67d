#include "skiff/phi/api/dlpack.h"

#include <dlpack/dlpack.h>
#include <sys/mman.h>
#include <unistd.h>

#include <numeric>

#include "skiff/phi/api/call.h"
#include "tests/support/op_test.h"

namespace skiff::testing {
namespace {

namespace api = phi::api;

// Another library's float32[2, 3], at the start of a page after which nothing can be read.
class DLPack : public ::testing::Test {
 protected:
  DLPack() {
    mprotect(memory_ + page_, page_, PROT_NONE);
    std::iota(floats(), floats() + page_ / sizeof(float), 0.0F);
  }
  ~DLPack() override { munmap(memory_, 2 * page_); }

  float* floats() const { return reinterpret_cast<float*>(memory_); }
  api::Tensor Import(Longs shape = {2, 3}, Longs strides = {}) {
    foreign_.ndim = static_cast<int>(shape.size());
    foreign_.shape = shape.empty() ? nullptr : shape.data();
    foreign_.strides = strides.empty() ? nullptr : strides.data();
    return api::FromDLPack(&managed_);
  }
  ::testing::AssertionResult RefusesImport(const char* pattern, const Longs& shape = {2, 3},
                                           const Longs& strides = {}) {
    const int before = deletions_;
    auto result = Refuses([&] { Import(shape, strides); }, pattern);
    EXPECT_EQ(deletions_, before) << "a tensor that is refused stays the caller's";
    return result;
  }

  const size_t page_ = getpagesize();
  std::byte* memory_ = static_cast<std::byte*>(
      mmap(nullptr, 2 * page_, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
  int deletions_ = 0;
  DLManagedTensor managed_ = {
      {memory_, {kDLCPU, 0}, 0, {kDLFloat, 32, 1}, nullptr, nullptr, 0},
      &deletions_,
      [](DLManagedTensor* self) { ++*static_cast<int*>(self->manager_ctx); }};
  DLTensor& foreign_ = managed_.dl_tensor;
};

TEST_F(DLPack, AnImportSharesTheMemoryUntilItsLastUserIsGone) {
  api::Tensor tensor = Import();
  EXPECT_EQ(tensor.data<float>(), floats());
  DenseTensor dense = tensor.dense();
  EXPECT_EQ(dense.data<float>(), floats());
  EXPECT_TRUE(TensorsMatch(dense, Iota({2, 3})));
  DLManagedTensor* again = api::ToDLPack(tensor);
  tensor = {};
  dense = {};
  EXPECT_EQ(deletions_, 0);
  again->deleter(again);
  EXPECT_EQ(deletions_, 1);

  managed_.deleter = nullptr;
  EXPECT_EQ(Import().numel(), 6);
}

TEST_F(DLPack, KernelsNeverReadPastForeignMemory) {
  for (int64_t count : {1, 3, 16, 17, 35}) {
    foreign_.byte_offset = page_ - count * sizeof(float);
    const api::Tensor tensor = Import({1, count});
    const float* first = tensor.data<float>();
    ASSERT_EQ(first + count, floats() + page_ / sizeof(float));
    const api::Tensor own(Iota({1, count}, *first));
    ForEachSimdTarget([&] {
      EXPECT_TRUE(TensorsMatch(api::Call("relu", tensor).dense(), own.dense()));
      EXPECT_TRUE(TensorsMatch(api::Call("softmax", tensor, -1).dense(),
                               api::Call("softmax", own, -1).dense()));
    });
    EXPECT_NE(tensor.dense().data<float>(), first) << "a DenseTensor promises the padding";
  }
}

TEST_F(DLPack, KernelsGetAlignedMemoryAndSeeWhatItsOwnerLastWrote) {
  foreign_.byte_offset = sizeof(float);
  const api::Tensor tensor = Import();
  EXPECT_EQ(reinterpret_cast<uintptr_t>(tensor.dense().bytes()) % phi::kAlignment, 0U);
  EXPECT_EQ(*api::Call("relu", tensor).data<float>(), 1);
  floats()[1] = 8;
  EXPECT_EQ(*api::Call("relu", tensor).data<float>(), 8);
}

TEST_F(DLPack, OnlyCompactStridesAreTaken) {
  EXPECT_EQ(Import({2, 3}, {3, 1}).dims(), (DDim{2, 3}));
  EXPECT_EQ(Import({1, 3, 1}, {0, 1, -7}).dims(), (DDim{1, 3, 1}));
  EXPECT_EQ(Import({2, 0}, {5, 5}).dims(), (DDim{2, 0}));
  EXPECT_TRUE(
      RefusesImport(R"(strides \[1, 2\], not \[3, 1\]: make it contiguous)", {2, 3}, {1, 2}));
  EXPECT_TRUE(RefusesImport("strides", {2, 3}, {0, 1}));
}

TEST_F(DLPack, AScalarNeedsNoShapeAndAnEmptyTensorNoData) {
  foreign_.byte_offset = 5 * sizeof(float);
  EXPECT_TRUE(TensorsMatch(Import({}).dense(), Tensor<float>({}, {5})));
  foreign_.data = nullptr;
  EXPECT_TRUE(TensorsMatch(api::Call("relu", Import({0, 3})).dense(), Iota({0, 3})));
  EXPECT_EQ(deletions_, 2);
  EXPECT_TRUE(RefusesImport("has no data"));
}

TEST_F(DLPack, WhatSkiffCannotHoldIsRefusedByName) {
  EXPECT_TRUE(Refuses([] { api::FromDLPack(nullptr); }, "is null"));
  EXPECT_TRUE(RefusesImport("negative size", {-1}));
  EXPECT_TRUE(RefusesImport("overflows", {int64_t{1} << 40, int64_t{1} << 40}));
  EXPECT_TRUE(RefusesImport("at most 9 dimensions", Longs(10, 1)));
  foreign_.byte_offset = 2;
  EXPECT_TRUE(RefusesImport("not aligned to their size"));
  const std::pair<DLDataType, const char*> dtypes[] = {{{kDLFloat, 32, 4}, "of 4 lanes"},
                                                       {{kDLUInt, 32, 1}, "no dtype uint32"},
                                                       {{kDLComplex, 64, 1}, "no dtype complex64"},
                                                       {{10, 8, 1}, "code 10"}};
  for (const auto& [dtype, pattern] : dtypes) {
    foreign_.dtype = dtype;
    EXPECT_TRUE(RefusesImport(pattern));
  }
  foreign_.device.device_type = kDLROCM;
  EXPECT_TRUE(RefusesImport("whose device is ROCm"));
  foreign_.device = {kDLCUDA, 1000};
  EXPECT_TRUE(RefusesImport("Unavailable"));

  EXPECT_TRUE(Refuses([] { (void)api::ToDLPack({}); }, "undefined or unset"));
  EXPECT_TRUE(Refuses([] { (void)api::ToDLPack(api::Tensor(phi::TensorArray())); }, "TensorArray"));
}

TEST_F(DLPack, PinnedMemoryStaysPinnedAndIsTheCpusToRead) {
  foreign_.device.device_type = kDLCUDAHost;
  foreign_.byte_offset = sizeof(float);
  const api::Tensor tensor = Import();
  EXPECT_EQ(tensor.place(), phi::GPUPinnedPlace());
  EXPECT_TRUE(TensorsMatch(api::Call("relu", tensor).dense(), Iota({2, 3}, 1)));
  DLManagedTensor* exported = api::ToDLPack(tensor);
  EXPECT_EQ(exported->dl_tensor.device.device_type, kDLCUDAHost);
  exported->deleter(exported);
}

TEST_F(DLPack, EveryDtypeGoesOutAndComesBackInTheSameMemory) {
  const std::pair<DataType, Ints> codes_and_bits[] = {
      {DataType::BOOL, {6, 8}},     {DataType::UINT8, {1, 8}},     {DataType::INT8, {0, 8}},
      {DataType::INT16, {0, 16}},   {DataType::INT32, {0, 32}},    {DataType::INT64, {0, 64}},
      {DataType::FLOAT16, {2, 16}}, {DataType::BFLOAT16, {4, 16}}, {DataType::FLOAT32, {2, 32}},
      {DataType::FLOAT64, {2, 64}}};
  const size_t in_use = phi::HostAllocator().stats().allocated;
  for (const auto& [dtype, code_and_bits] : codes_and_bits) {
    for (const DDim& dims : {DDim{2, 3}, DDim{}, DDim{0, 3}}) {
      DLManagedTensor* exported = api::ToDLPack(api::Tensor(DenseTensor(dtype, dims)));
      const DLTensor out = exported->dl_tensor;
      EXPECT_EQ((Ints{out.dtype.code, out.dtype.bits}), code_and_bits);
      EXPECT_EQ(Longs(out.strides, out.strides + out.ndim), (dims.empty() ? Longs{} : Longs{3, 1}));
      EXPECT_GT(phi::HostAllocator().stats().allocated, in_use);

      const api::Tensor back = api::FromDLPack(exported);
      EXPECT_EQ(back.dtype(), dtype);
      EXPECT_EQ(back.dims(), dims);
      const void* address =
          VisitDataType(dtype, [&]<typename T>() -> const void* { return back.data<T>(); });
      EXPECT_EQ(out.data, back.numel() != 0 ? address : nullptr);
    }
  }
  EXPECT_EQ(phi::HostAllocator().stats().allocated, in_use);
}

}  // namespace
}  // namespace skiff::testing
