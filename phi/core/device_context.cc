#include "skiff/phi/core/device_context.h"

#include <cstring>

namespace skiff::phi {

void Copy(const DeviceContext& dev_ctx, const DenseTensor& src, DenseTensor* dst) {
  PADDLE_ENFORCE(
      src.place() == CPUPlace() && dev_ctx.GetPlace() == CPUPlace(),
      errors::Unimplemented("cannot copy from %s to %s", src.place(), dev_ctx.GetPlace()));
  if (!src.initialized()) {
    dst->set_dtype(DataType::UNDEFINED);
    return;
  }
  dst->share_meta(src);
  dst->set_layout(src.layout());
  std::byte* target = dev_ctx.Alloc(dst);
  if (target != src.bytes()) std::memcpy(target, src.bytes(), src.nbytes());
}

}  // namespace skiff::phi
