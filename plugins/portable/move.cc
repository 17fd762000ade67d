#include "plugins/portable/move.h"

#include <cstring>

#include "plugins/portable/items/cast.h"
#include "plugins/portable/items/move.h"
#include "plugins/portable/walk.h"

namespace skiff::phi::portable {
namespace {

void LaunchMove(const CustomContext& dev_ctx, DataType dtype, int64_t count,
                const MoveParams& params, const void* from, void* to) {
  VisitElementSize(dtype, [&]<typename T>() { Launch<Move<T>>(dev_ctx, count, params, from, to); });
}

}  // namespace

Long ElementBits(const Scalar& value, DataType dtype) {
  Long bits = 0;
  VisitDataType(dtype, [&]<typename T>() {
    const T element = value.to<T>();
    std::memcpy(&bits, &element, sizeof(T));
  });
  return bits;
}

void StridedCopy(const CustomContext& dev_ctx, DataType dtype, const DDim& dims,
                 const std::byte* from, const DDim& from_strides, std::byte* to,
                 const DDim& to_strides) {
  const Walk walk = MakeWalk(dims, {from_strides, to_strides});
  if (walk.rank == 1 && walk.strides[0][0] == 1 && walk.strides[0][1] == 1) {
    return dev_ctx.CopyBytes(to, from, dims.Product() * SizeOf(dtype));
  }
  LaunchMove(dev_ctx, dtype, dims.Product(), {walk, 0}, from, to);
}

void Gather(const CustomContext& dev_ctx, const DenseTensor& x, int64_t first, const DDim& dims,
            const DDim& strides, DenseTensor* out) {
  ToIndex(x.numel());
  StridedCopy(dev_ctx, x.dtype(), dims, x.bytes() + first * x.element_size(), strides,
              dev_ctx.Alloc(out), RowMajorStrides(dims));
}

void Fill(const CustomContext& dev_ctx, DataType dtype, int64_t count, const Scalar& value,
          void* to) {
  LaunchMove(dev_ctx, dtype, count, {MakeWalk({count}, {{0}, {1}}), ElementBits(value, dtype)},
             nullptr, to);
}

void Convert(const CustomContext& dev_ctx, int64_t count, DataType from_dtype, const void* from,
             DataType to_dtype, void* to, bool rounds) {
  const CastParams params = {static_cast<int>(from_dtype), static_cast<int>(to_dtype), rounds};
  if (from_dtype == DataType::FLOAT64 || to_dtype == DataType::FLOAT64) {
    return Launch<Cast<double>>(dev_ctx, count, params, from, to);
  }
  Launch<Cast<float>>(dev_ctx, count, params, from, to);
}

}  // namespace skiff::phi::portable
