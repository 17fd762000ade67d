// Moving, filling and converting elements of any dtype.
#pragma once

#include "plugins/portable/launch.h"

namespace skiff::phi::portable {

// Calls `visitor.template operator()<T>()` with the unsigned integer of the dtype's size.
template <typename Visitor>
void VisitElementSize(DataType dtype, const Visitor& visitor) {
  switch (SizeOf(dtype)) {
    case 1:
      return visitor.template operator()<uint8_t>();
    case 2:
      return visitor.template operator()<uint16_t>();
    case 4:
      return visitor.template operator()<uint32_t>();
    default:
      return visitor.template operator()<uint64_t>();
  }
}

// `value` as an element of `dtype`, in the lowest bits.
Long ElementBits(const Scalar& value, DataType dtype);

// Queues a copy of each element of `dims`. Strides count elements, and may be 0 or negative.
void StridedCopy(const CustomContext& dev_ctx, DataType dtype, const DDim& dims,
                 const std::byte* from, const DDim& from_strides, std::byte* to,
                 const DDim& to_strides);

// Allocates `out`, and fills it in order from a view of `x` that starts at the element `first`.
void Gather(const CustomContext& dev_ctx, const DenseTensor& x, int64_t first, const DDim& dims,
            const DDim& strides, DenseTensor* out);

// Queues setting `count` elements to `value`.
void Fill(const CustomContext& dev_ctx, DataType dtype, int64_t count, const Scalar& value,
          void* to);

// Queues casting `count` elements. `rounds` is as for `cast`.
void Convert(const CustomContext& dev_ctx, int64_t count, DataType from_dtype, const void* from,
             DataType to_dtype, void* to, bool rounds);

}  // namespace skiff::phi::portable
