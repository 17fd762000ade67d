// What every InferMeta file needs. Each check passes where a size is still unknown, since InferMeta
// runs again with the real sizes before any kernel does. `name` is the slot's, for the message.
#pragma once

#include "skiff/phi/core/kernel_registry.h"
#include "skiff/phi/core/meta_tensor.h"

#pragma GCC visibility push(default)
namespace skiff::phi {

void UnchangedInferMeta(const MetaTensor& x, MetaTensor* out);

// The same, for an operator whose attributes change nothing about its output:
//   PD_REGISTER_INFER_META_FN(leaky_relu, UnchangedWithAttributes<float>);
template <typename... Attributes>
void UnchangedWithAttributes(const MetaTensor& x, Attributes... /*unused*/, MetaTensor* out) {
  UnchangedInferMeta(x, out);
}

// Sets an output's dtype and dims. Does nothing to a dispensable output that is null.
void SetMeta(MetaTensor* out, DataType dtype, const DDim& dims);

constexpr bool MayEqual(int64_t a, int64_t b) {
  return a == b || a == kUnknownDim || b == kUnknownDim;
}
bool MayEqual(const DDim& a, const DDim& b);

void CheckRank(const char* name, const MetaTensor& x, int rank);
void CheckMinRank(const char* name, const MetaTensor& x, int rank);
void CheckDims(const char* name, const MetaTensor& x, const DDim& dims);
// For a tensor whose shape does not matter, such as a bias or a scalar that may be [] or [1].
void CheckNumel(const char* name, const MetaTensor& x, int64_t numel);
void CheckDataType(const char* name, const MetaTensor& x, DataType dtype);
void CheckIsInteger(const char* name, const MetaTensor& x);

// NumPy's rule: shapes align at their ends, and a size of 1 stretches.
DDim BroadcastDims(const DDim& a, const DDim& b);

}  // namespace skiff::phi
#pragma GCC visibility pop
