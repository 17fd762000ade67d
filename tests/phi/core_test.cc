#include <atomic>
#include <cmath>
#include <limits>
#include <random>

#include "skiff/phi/backends/cpu/cpu_context.h"
#include "skiff/phi/core/strides.h"
#include "skiff/phi/kernels/funcs/gemm.h"
#include "tests/support/programs.h"

namespace skiff::testing {
namespace {

TEST(Format, PrintsByTheArgumentsType) {
  EXPECT_EQ(phi::Format("%s %d %s %d%% %s", 1.5, "two", DDim{3, -1}, 4, DataType::INT8),
            "1.5 two [3, -1] 4% int8");
  EXPECT_EQ(phi::Format("%s and %s", "%s"), "%s and %s");
}

TEST(DDim, RefusesWhatDoesNotFit) {
  constexpr int64_t kHuge = int64_t{1} << 40;
  EXPECT_TRUE(Refuses([] { DDim::Filled(9, 1).push_back(1); }, "at most 9 dimensions"));
  EXPECT_TRUE(Refuses([] { DenseTensor(DataType::INT8, {kHuge, 0, kHuge}); }, "overflows"));
  EXPECT_TRUE(Refuses([] { DenseTensor(DataType::INT8, {kHuge, 1 << 19}); }, "ResourceExhausted"));
  EXPECT_EQ((DDim{2, -1, 3}).Product(), -1);
  EXPECT_EQ((DDim{2, -1, 0}).Product(), 0);
}

TEST(DenseTensor, RefusesToBeReadAsAnotherDtype) {
  EXPECT_TRUE(Refuses([] { Iota({2}).data<int32_t>(); }, "float32 where int32 is needed"));
  EXPECT_TRUE(Refuses([] { DenseTensor().data<float>(); }, "holds no data"));
}

TEST(Float16, EveryValueSurvivesARoundTrip) {
  for (int bits = 0; bits < 1 << 16; ++bits) {
    const auto half = std::bit_cast<phi::float16>(static_cast<uint16_t>(bits));
    if (!std::isnan(float{half})) {
      ASSERT_EQ(phi::float16(float{half}).bits, bits);
    }
  }
}

TEST(Float16, RoundsTiesToEven) {
  EXPECT_EQ(float{phi::float16(2049.0F)}, 2048);
  EXPECT_EQ(float{phi::float16(2051.0F)}, 2052);
  EXPECT_EQ(float{phi::float16(65519.0F)}, 65504);
  EXPECT_EQ(float{phi::float16(65520.0F)}, std::numeric_limits<float>::infinity());
  EXPECT_EQ(float{phi::float16(0x1.8p-24F)}, 0x1p-23F);
}

TEST(Strides, FollowTheLayoutWhileDimsStayLogical) {
  phi::MetaTensor tensor(DataType::FLOAT32, {2, 3, 4, 5});
  EXPECT_EQ(Strides(tensor), (DDim{60, 20, 5, 1}));
  tensor.set_layout(phi::DataLayout::NHWC);
  EXPECT_EQ(Strides(tensor), (DDim{60, 1, 15, 3}));
  EXPECT_EQ(MemoryDims(tensor), (DDim{2, 4, 5, 3}));
}

TEST(Scratch, NestsAndThenStopsAllocating) {
  const phi::CPUContext dev_ctx;
  const auto use = [&] {
    phi::ScratchGuard outer(dev_ctx);
    int* first = outer.Alloc<int>(1);
    *first = 7;
    phi::ScratchGuard inner(dev_ctx);
    std::fill_n(inner.Alloc<int>(100000), 100000, 0);
    EXPECT_EQ(*first, 7);
  };
  use();
  dev_ctx.scratch().Consolidate();
  EXPECT_EQ(CountAllocations(use), 0);
}

TEST(ParallelFor, CoversEachItemOnceWithWorkersThatDoNotCollide) {
  const phi::CPUContext dev_ctx(0);
  EXPECT_EQ(dev_ctx.threads(), phi::CPUContext(INT32_MAX).threads());
  std::vector<int> visits(1001);
  std::vector<std::atomic<int>> busy(dev_ctx.threads());
  dev_ctx.ParallelFor(1001, 1000, [&](int64_t begin, int64_t end, int worker) {
    EXPECT_EQ(busy.at(worker)++, 0);
    for (int64_t i = begin; i < end; ++i) ++visits[i];
    --busy[worker];
  });
  EXPECT_EQ(visits, std::vector<int>(1001, 1));
}

TEST(ParallelFor, HandsAnErrorToTheCaller) {
  const phi::CPUContext dev_ctx(0);
  const auto fail_last = [](int64_t /*begin*/, int64_t end) {
    PADDLE_ENFORCE_LT(end, 100, phi::errors::OutOfRange("the last range"));
  };
  EXPECT_TRUE(Refuses([&] { dev_ctx.ParallelFor(100, 100000, fail_last); }, "the last range"));
}

TEST(Gemm, MatchesTheDefinitionOverOddSizesAndStrides) {
  const phi::CPUContext dev_ctx(0);
  std::mt19937 engine(3);
  for (int trial = 0; trial < 60; ++trial) {
    const auto size = [&](int most) { return static_cast<int64_t>(engine() % most); };
    const int64_t m = 1 + size(trial % 10 == 0 ? 250 : 20);
    const int64_t n = 1 + size(trial % 10 == 0 ? 20 : 100);
    const int64_t k = trial % 10 == 1 ? 500 + size(600) : size(30);
    const bool accumulate = size(2) == 0;
    const DenseTensor a = Random({m * k}, trial);
    const DenseTensor b = Random({k * n}, -trial);
    using Matrix = phi::funcs::Matrix<float>;
    const Matrix left = size(2) == 0 ? Matrix{a.data<float>(), k} : Matrix{a.data<float>(), 1, m};
    const Matrix right = size(2) == 0 ? Matrix{b.data<float>(), n} : Matrix{b.data<float>(), 1, k};
    // The last column is not the product's, and must stay as it is.
    DenseTensor want = Random({m, n + 1}, 1);
    for (int64_t i = 0; i < m; ++i) {
      for (int64_t j = 0; j < n; ++j) {
        float& element = want.data<float>()[i * (n + 1) + j];
        double sum = accumulate ? element : 0;
        for (int64_t p = 0; p < k; ++p) {
          sum += left.data[i * left.row_stride + p * left.column_stride] *
                 right.data[p * right.row_stride + j * right.column_stride];
        }
        element = static_cast<float>(sum);
      }
    }
    ForEachSimdTarget([&] {
      DenseTensor got = Random({m, n + 1}, 1);
      phi::funcs::Gemm(dev_ctx, m, n, k, left, right, got.data<float>(), n + 1, accumulate);
      EXPECT_TRUE(TensorsMatch(got, want)) << m << " x " << n << " x " << k;
    });
  }
}

}  // namespace
}  // namespace skiff::testing
