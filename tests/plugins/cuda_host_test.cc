// The CUDA backend's decisions that need no GPU. Each is checked by doing on the host what the
// library's manual says that it does.

#include <deque>
#include <random>

#include "plugins/cuda/conventions.h"
#include "plugins/cuda/staging.h"
#include "tests/support/op_test.h"

namespace skiff::cuda {
namespace {

using namespace phi;
using namespace phi::portable;

// Transfers run either at once or as late as they may, so that any missing wait loses bytes.
class FakeChunks : public StagingChunks {
 public:
  static constexpr size_t kSize = 4;

  explicit FakeChunks(bool late) : late_(late) {}

  std::span<std::byte> Await(int slot) override {
    while (std::ranges::count(queue_, slot, &Transfer::slot) > 0) RunNext();
    if (!queue_.empty()) ++overlaps;
    return chunks_[slot];
  }
  void Upload(int slot, std::byte* device, size_t bytes) override {
    Queue({slot, device, chunks_[slot].data(), bytes});
  }
  void Download(int slot, const std::byte* device, size_t bytes) override {
    Queue({slot, chunks_[slot].data(), device, bytes});
  }

  int overlaps = 0;  // How often the host got one chunk while the other was in transit.

 private:
  struct Transfer {
    int slot;
    std::byte* to;
    const std::byte* from;
    size_t bytes;
  };

  void Queue(const Transfer& transfer) {
    ASSERT_LE(transfer.bytes, kSize);
    queue_.push_back(transfer);
    if (!late_) RunNext();
  }
  void RunNext() {
    std::copy_n(queue_.front().from, queue_.front().bytes, queue_.front().to);
    queue_.pop_front();
  }

  bool late_;
  std::array<std::array<std::byte, kSize>, 2> chunks_{};
  std::deque<Transfer> queue_;
};

TEST(CudaStaging, EverySizeMakesARoundTripHoweverSlowTheDeviceIs) {
  for (bool late : {false, true}) {
    FakeChunks chunks(late);
    for (size_t size = 1; size <= 4 * FakeChunks::kSize + 1; ++size) {
      std::vector<std::byte> host(size);
      for (size_t i = 0; i < size; ++i) host[i] = static_cast<std::byte>(size + i);
      std::vector<std::byte> device(size + 1);
      std::vector<std::byte> back(size + 1);
      StageToDevice(chunks, device.data(), host.data(), size);
      StageToHost(chunks, back.data(), device.data(), size);
      host.emplace_back();
      EXPECT_EQ(device, host);
      EXPECT_EQ(back, host);
    }
  }
}

TEST(CudaStaging, TheHostWorksOnOneChunkWhileTheOtherIsInTransit) {
  std::array<std::byte, 5 * FakeChunks::kSize> host{};
  std::array<std::byte, host.size()> device{};
  for (bool upload : {true, false}) {
    FakeChunks chunks(/*late=*/true);
    upload ? StageToDevice(chunks, device.data(), host.data(), host.size())
           : StageToHost(chunks, host.data(), device.data(), host.size());
    EXPECT_EQ(chunks.overlaps, 4);
  }
}

const float* Address(const Matrices<float>& x, int64_t matrix, int64_t row, int64_t column) {
  if (x.transposed) std::swap(row, column);
  return x.data + matrix * x.batch_stride + row * x.row_stride + column;
}

const float* Address(const ColumnMajor<float>& x, int64_t matrix, int64_t row, int64_t column) {
  if (x.transposed) std::swap(row, column);
  EXPECT_TRUE(row < x.rows && column < x.columns && x.rows <= x.column_stride);
  return x.data + matrix * x.batch_stride + column * x.column_stride + row;
}

TEST(CudaGemm, ColumnMajorTermsMultiplyTheSameElementsIntoTheSamePlace) {
  const std::array<float, 300> memory{};
  for (const GemmSizes sizes : {GemmSizes{2, 2, 3, 4}, {2, 1, 3, 4}, {1, 2, 1, 1}}) {
    for (int flags = 0; flags < 4; ++flags) {
      const Matrices<float> a = {&memory[0], 5, (flags & 1) != 0, 40};
      const Matrices<float> b = {&memory[100], 7, (flags & 2) != 0, 0};
      const auto [left, right, result] = ToColumnMajor(sizes, a, b, &memory[200]);
      EXPECT_EQ(left.transposed ? left.rows : left.columns, sizes.k);
      EXPECT_EQ(right.transposed ? right.columns : right.rows, sizes.k);
      EXPECT_EQ(std::pair(result.rows, result.columns), std::pair(sizes.n, sizes.m));
      for (int64_t i = 0; i < sizes.batch * sizes.m * sizes.n; ++i) {
        const int64_t matrix = i / sizes.n / sizes.m;
        const int64_t row = i / sizes.n % sizes.m;
        const int64_t column = i % sizes.n;
        EXPECT_EQ(Address(result, matrix, column, row), &memory[200 + i]);
        for (int64_t k = 0; k < sizes.k; ++k) {
          EXPECT_EQ(Address(left, matrix, column, k), Address(b, matrix, k, column));
          EXPECT_EQ(Address(right, matrix, k, row), Address(a, matrix, row, k));
        }
      }
    }
  }
}

TEST(CudaGemm, AlignmentIsTheLargestPowerOfTwoUpTo256) {
  alignas(512) const std::array<std::byte, 512> memory{};
  EXPECT_EQ(AlignmentOf(&memory[0]), 256);
  EXPECT_EQ(AlignmentOf(&memory[192]), 64);
  EXPECT_EQ(AlignmentOf(&memory[260]), 4);
}

TEST(CudaConv, EveryTapOfAFrameIsTheOperatorsOwn) {
  std::mt19937 random(0);
  const auto draw = [&](int low, int high) {
    return std::uniform_int_distribution<int64_t>(low, high)(random);
  };
  for (int trial = 0; trial < 2000; ++trial) {
    const WindowAxis axis = {.kernel = draw(1, 4),
                             .stride = draw(1, 3),
                             .dilation = draw(1, 2),
                             .pad_before = draw(0, 5)};
    const int64_t image = draw(1, 8);
    const int64_t windows = draw(1, 6);
    const FramedAxis frame = FrameAxis(axis, image, windows);
    const int64_t travel = frame.size + 2 * frame.padding - axis.Extent();
    ASSERT_TRUE(travel >= 0 && travel / axis.stride + 1 == windows) << trial;
    for (int64_t i = 0; i < windows * axis.kernel; ++i) {
      const int64_t wanted = axis.Position(i / axis.kernel, i % axis.kernel);
      const int64_t in_frame = wanted + axis.pad_before - frame.padding;
      const int64_t in_image = in_frame - frame.offset;
      const bool is_pixel = in_frame < frame.size && in_image >= 0 && in_image < image;
      ASSERT_EQ(is_pixel ? in_image : -1, wanted >= 0 && wanted < image ? wanted : -1) << trial;
    }
  }
}

// Of a 3x3 filter from 4 channels to 6 in two groups, at stride 2.
CudnnConv Plan(const DDim& input, const std::vector<int>& paddings,
               DataFormat format = DataFormat::kChannelsFirst) {
  const ConvGeometry conv =
      MakeConvGeometry({DataType::FLOAT32, input}, {DataType::FLOAT32, {6, 2, 3, 3}}, 2, {2, 2},
                       {1, 1}, paddings, PaddingAlgorithm::kExplicit, format);
  return ToCudnn(conv, /*transposed=*/false, 4, format);
}

TEST(CudaConv, NothingIsCopiedWhereEqualPaddingGivesTheSameWindows) {
  const CudnnConv conv = Plan({1, 4, 8, 8}, {1, 1, 1, 0});
  EXPECT_FALSE(conv.image.IsCopy() || conv.windows.IsCopy());
  EXPECT_EQ(conv.paddings, (DDim{1, 1}));
  EXPECT_EQ(conv.filter, (DDim{6, 2, 3, 3}));
  EXPECT_EQ(conv.windows.dims, (DDim{1, 6, 4, 4}));
}

TEST(CudaConv, OnlyTheUnevenlyPaddedAxisIsFramed) {
  const CudnnConv conv = Plan({1, 4, 8, 7}, {2, 0, 1, 1});
  EXPECT_TRUE(conv.image.IsCopy());
  EXPECT_EQ(conv.paddings, (DDim{0, 1}));
  EXPECT_EQ(conv.image.dims, (DDim{1, 4, 9, 7}));
  EXPECT_EQ(conv.image.shared_dims, (DDim{1, 4, 7, 7}));
  EXPECT_EQ(conv.image.offset, 2 * 7);
}

TEST(CudaConv, ChannelsLastIsCopiedToChannelsFirstAndBack) {
  const CudnnConv conv = Plan({1, 5, 7, 4}, {0, 0}, DataFormat::kChannelsLast);
  EXPECT_TRUE(conv.image.IsCopy() && conv.windows.IsCopy());
  EXPECT_EQ(conv.image.dims, (DDim{1, 4, 5, 7}));
  EXPECT_EQ(conv.image.own_strides, (DDim{140, 1, 28, 4}));
  EXPECT_EQ(conv.windows.own_strides, (DDim{36, 1, 18, 6}));
}

TEST(CudaConv, ATransposedOneFramesItsOutput) {
  const ConvGeometry geometry = MakeConvTransposeGeometry(
      {DataType::FLOAT32, {1, 4, 2, 2}}, {DataType::FLOAT32, {4, 3, 3, 3}}, 2, {2, 2}, {1, 1},
      {0, 0, 0, 1}, PaddingAlgorithm::kExplicit, DataFormat::kChannelsFirst, {1, 0}, {});
  const CudnnConv conv = ToCudnn(geometry, /*transposed=*/true, 4, DataFormat::kChannelsFirst);
  EXPECT_FALSE(conv.windows.IsCopy());
  EXPECT_EQ(conv.filter, (DDim{4, 3, 3, 3}));
  EXPECT_EQ(conv.image.own_dims, (DDim{1, 6, 6, 4}));
  EXPECT_EQ(conv.image.dims, (DDim{1, 6, 6, 5}));
}

EpilogueRequest Request(int activation, bool has_bias = true) {
  return {{activation, 0, 0, /*scale=*/1, /*shift=*/0}, has_bias, /*residual_broadcasts=*/false};
}

TEST(CudaEpilogue, ALibraryGetsOnlyTheActivationsThatItHasExactly) {
  for (int kind = kIdentity; kind <= kGeluTanh; ++kind) {
    EXPECT_EQ(CublasCanFinish(Request(kind, /*has_bias=*/false)),
              kind == kIdentity || kind == kRelu || kind == kGeluTanh);
    EXPECT_EQ(CudnnCanFinish(Request(kind), true), kind == kIdentity || kind == kRelu);
    EXPECT_EQ(CudnnCanFinish(Request(kind), false), kind == kRelu);
    EXPECT_FALSE(CudnnCanFinish(Request(kind, /*has_bias=*/false), true));
  }
}

TEST(CudaEpilogue, NoLibraryGetsAScaleAShiftOrAResidualThatBroadcasts) {
  std::vector requests(3, Request(kRelu));
  requests[0].epilogue.scale = 2;
  requests[1].epilogue.shift = 1;
  requests[2].residual_broadcasts = true;
  for (const EpilogueRequest& request : requests) {
    EXPECT_FALSE(CublasCanFinish(request) || CudnnCanFinish(request, true));
  }
}

}  // namespace
}  // namespace skiff::cuda
