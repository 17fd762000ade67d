// Sorting, and finding where the extremes are.
#include <algorithm>
#include <bit>
#include <cmath>

#include "skiff/phi/kernels/funcs/reduce.h"
#include "skiff/phi/kernels/funcs/register.h"
#include "skiff/phi/kernels/funcs/strided_loop.h"

namespace skiff::phi {
namespace {

// An integer that has the order of `value`, with NaN highest. One sort then serves every dtype.
template <typename T>
int64_t SortKey(T value) {
  if constexpr (std::is_integral_v<T>) {
    return value;
  } else {
    if (std::isnan(value)) return funcs::kHighest<int64_t>;
    const auto size = std::bit_cast<int64_t>(std::abs(double{value}));
    return value < 0 ? -size : size;
  }
}

struct Entry {
  int64_t key;
  int64_t index;

  bool operator<(const Entry& other) const { return key < other.key; }
};

// Ways to bring the k lowest entries to the front. Paddle leaves the order of equal elements to the
// standard algorithms, so each operator uses the ones that Paddle does, and gets its indices.
enum class Method { kSort, kStableSort, kHeap, kPartition, kPartitionAndSort };

void Arrange(Method method, Entry* first, int64_t count, int64_t k) {
  Entry* const last = first + count;
  switch (method) {
    case Method::kSort:
      return std::sort(first, last);
    case Method::kStableSort:  // std::stable_sort would allocate.
      return std::sort(first, last, [](const Entry& a, const Entry& b) {
        return a.key == b.key ? a.index < b.index : a < b;
      });
    case Method::kHeap:
      return std::partial_sort(first, first + k, last);
    case Method::kPartition:
      return std::nth_element(first, first + k - 1, last);
    case Method::kPartitionAndSort:
      std::nth_element(first, first + k - 1, last);
      return std::sort(first, first + k - 1);
  }
}

// Gives as many elements of each line as `out` has room for.
template <typename T>
void SortLines(const CPUContext& dev_ctx, const DenseTensor& x, int axis, bool descending,
               Method method, DenseTensor* out, DenseTensor* indices) {
  const AxisSplit all = SplitAtAxis(x, axis);
  const AxisSplit kept = SplitAtAxis(*out, axis);
  T* values = dev_ctx.Alloc<T>(out);
  auto* positions = dev_ctx.Alloc<int64_t>(indices);
  ScratchGuard scratch(dev_ctx);
  auto* shares = scratch.Alloc<Entry>(all.size * dev_ctx.threads());
  const auto sort_lines = [&](int64_t begin, int64_t end, int worker) {
    Entry* entries = shares + worker * all.size;
    for (int64_t line = begin; line < end; ++line) {
      const T* from = x.data<T>() + funcs::LineStart(all, line);
      for (int64_t i = 0; i < all.size; ++i) {
        const int64_t key = SortKey(from[i * all.inner]);
        entries[i] = {descending ? ~key : key, i};
      }
      Arrange(method, entries, all.size, kept.size);
      for (int64_t i = 0, at = funcs::LineStart(kept, line); i < kept.size; ++i, at += kept.inner) {
        values[at] = from[entries[i].index * all.inner];
        positions[at] = entries[i].index;
      }
    }
  };
  dev_ctx.ParallelFor(all.outer * all.inner, 8 * all.size, sort_lines);
}

template <typename T>
void ArgsortKernel(const CPUContext& dev_ctx, const DenseTensor& x, int axis, bool descending,
                   bool stable, DenseTensor* out, DenseTensor* indices) {
  SortLines<T>(dev_ctx, x, axis, descending, stable ? Method::kStableSort : Method::kSort, out,
               indices);
}

template <typename T>
void TopKKernel(const CPUContext& dev_ctx, const DenseTensor& x, int64_t /*k*/, DenseTensor* out,
                DenseTensor* indices) {
  SortLines<T>(dev_ctx, x, -1, true, Method::kHeap, out, indices);
}

template <typename T>
void TopKV2Kernel(const CPUContext& dev_ctx, const DenseTensor& x, int64_t k, int axis,
                  bool largest, bool sorted, DenseTensor* out, DenseTensor* indices) {
  Method method = sorted ? Method::kPartitionAndSort : Method::kPartition;
  if (64 * k < SplitAtAxis(x, axis).size) method = Method::kHeap;
  SortLines<T>(dev_ctx, x, axis, largest, method, out, indices);
}

// The first extreme among the elements offered. As in Paddle, a NaN never wins.
template <typename T, bool kLargest>
struct Extreme {
  T value = kLargest ? funcs::kLowest<T> : funcs::kHighest<T>;
  int64_t index = 0;

  void Offer(T candidate, int64_t position) {
    const bool wins = kLargest ? candidate > value : candidate < value;
    value = wins ? candidate : value;
    index = wins ? position : index;
  }
};

template <typename T, bool kLargest>
void ArgExtremeKernel(const CPUContext& dev_ctx, const DenseTensor& x, int64_t axis,
                      bool /*keep_dim*/, bool flatten, DataType /*dtype*/, DenseTensor* out) {
  const T* from = x.data<T>();
  dev_ctx.Alloc(out);
  const auto store = [out](int64_t at, int64_t index) {
    if (out->dtype() == DataType::INT32) {
      out->data<int>()[at] = static_cast<int>(index);
    } else {
      out->data<int64_t>()[at] = index;
    }
  };
  const DDim strides = Strides(x);
  if (flatten || x.rank() == 0) {
    Extreme<T, kLargest> extreme;
    int64_t position = 0;
    funcs::StridedLoop<1>(x.dims(), {strides}).ForEach([&](const auto& at) {
      extreme.Offer(from[at[0]], position++);
    });
    return store(0, extreme.index);
  }

  axis = NormalizeAxis(axis, x.rank());
  const int64_t size = x.dims()[axis];
  const int64_t stride = strides[axis];
  DDim others = x.dims();
  others[axis] = 1;
  const funcs::StridedLoop<1> lines(others, {strides});
  const int64_t width = lines.row_size();
  dev_ctx.ParallelFor(out->numel(), size, [&](int64_t at, int64_t end) {
    lines.ForEachRow(at / width, CeilDiv(end, width), [&](const auto& row) {
      for (int64_t column = at % width; column < width && at < end; ++column, ++at) {
        const T* line = from + row[0] + column * lines.row_strides()[0];
        Extreme<T, kLargest> extreme;
        for (int64_t i = 0; i < size; ++i) extreme.Offer(line[i * stride], i);
        store(at, extreme.index);
      }
    });
  });
}

template <typename T, typename Context>
constexpr auto kArgMax = ArgExtremeKernel<T, true>;
template <typename T, typename Context>
constexpr auto kArgMin = ArgExtremeKernel<T, false>;

}  // namespace

SKIFF_REGISTER_ROW_MAJOR(argsort, ArgsortKernel<T>, float, double, uint8_t, int16_t, int, int64_t)
SKIFF_REGISTER_ROW_MAJOR(top_k, TopKKernel<T>, float, double)
SKIFF_REGISTER_ROW_MAJOR(top_k_v2, TopKV2Kernel<T>, float, double, int, int64_t)

PD_REGISTER_KERNEL(arg_max, CPU, ALL_LAYOUT, kArgMax, float, double, uint8_t, int16_t, int,
                   int64_t) {}
PD_REGISTER_KERNEL(arg_min, CPU, ALL_LAYOUT, kArgMin, float, double, uint8_t, int16_t, int,
                   int64_t) {}
// Segmentation ends so. With the channels gone, the labels are row-major either way.
PD_REGISTER_KERNEL(arg_max, CPU, NHWC, kArgMax, float) {
  kernel->OutputAt(0).SetDataLayout(DataLayout::NCHW);
}

}  // namespace skiff::phi
