#include "skiff/compat/paddle/functions.h"

#include <algorithm>

#include "skiff/compat/tensor_impl.h"
#include "skiff/phi/api/call.h"
#include "skiff/phi/core/kernel_factory.h"

namespace skiff::compat {
namespace {

namespace api = phi::api;
namespace errors = phi::errors;

// An argument as an eager call takes it.
template <typename T>
const T& Pass(const T& attribute) {
  // NOLINTNEXTLINE(bugprone-return-const-ref-from-parameter): it is used within the call.
  return attribute;
}
phi::DataType Pass(DataType dtype) { return ToPhi(dtype); }
const phi::Scalar& Pass(const Scalar& number) { return number.value(); }
const phi::IntArray& Pass(const IntArray& numbers) { return numbers.GetData(); }
api::Tensor Pass(const Tensor& tensor) { return api::Tensor(ToDense(tensor)); }

std::vector<api::Tensor> Pass(const std::vector<Tensor>& tensors) {
  std::vector<api::Tensor> passed;
  passed.reserve(tensors.size());
  for (const Tensor& tensor : tensors) passed.push_back(Pass(tensor));
  return passed;
}

template <typename... Args>
Tensor Call(std::string_view kernel, const Args&... arguments) {
  return Hold(api::Call(kernel, Pass(arguments)...).dense());
}

template <typename... Attributes>
std::tuple<Tensor, Tensor> CallForTwo(std::string_view kernel, const Tensor& x,
                                      Attributes... attributes) {
  api::Tensor first;
  api::Tensor second;
  const api::KernelHandle<api::Tensor, Attributes..., api::Tensor*, api::Tensor*> handle(kernel);
  handle(Pass(x), attributes..., &first, &second);
  return {Hold(first.dense()), Hold(second.dense())};
}

// Only the InferMeta of a view runs, since its kernel would copy.
template <typename... Attributes>
Tensor CallView(std::string_view kernel, const Tensor& x, Attributes... attributes) {
  phi::MetaTensor out;
  phi::MetaConfig config;
  void* const arguments[] = {&x.state().meta, &attributes..., &out, &config};
  (*phi::KernelFactory::Instance().FindInferMeta(kernel))(nullptr, arguments);
  return View(x, out.dims());
}

Tensor& Overwrite(Tensor& x, const Tensor& result) {
  PADDLE_ENFORCE(x.dims() == result.dims() && x.dtype() == result.dtype(),
                 errors::InvalidArgument("a result of %s cannot be written over %s",
                                         result.state().meta, x.state().meta));
  x.copy_(result, x.place(), /*blocking=*/true);
  return x;
}

Tensor& TakeShape(Tensor& x, const Tensor& view) {
  x.reshape(view.dims());
  return x;
}

DataType Or(DataType dtype, const Tensor& x) {
  return dtype != DataType::UNDEFINED ? dtype : x.dtype();
}

}  // namespace

Tensor empty(const IntArray& shape, DataType dtype, const Place& place) {
  CheckIsCpu(place);
  PADDLE_ENFORCE_NE(dtype, DataType::UNDEFINED, errors::InvalidArgument("the dtype is undefined"));
  return Hold(phi::DenseTensor(ToPhi(dtype), make_ddim(shape)));
}

Tensor zeros(const IntArray& shape, DataType dtype, const Place& place) {
  return full(shape, 0, dtype, place);
}

Tensor ones(const IntArray& shape, DataType dtype, const Place& place) {
  return full(shape, 1, dtype, place);
}

Tensor full(const IntArray& shape, const Scalar& value, DataType dtype, const Place& place) {
  Tensor result = empty(shape, dtype, place);
  return fill_(result, value);
}

Tensor empty_like(const Tensor& x, DataType dtype, const Place& place) {
  return empty(x.dims(), Or(dtype, x), place);
}

Tensor zeros_like(const Tensor& x, DataType dtype, const Place& place) {
  return full_like(x, 0, dtype, place);
}

Tensor ones_like(const Tensor& x, DataType dtype, const Place& place) {
  return full_like(x, 1, dtype, place);
}

Tensor full_like(const Tensor& x, const Scalar& value, DataType dtype, const Place& place) {
  return full(x.dims(), value, Or(dtype, x), place);
}

Tensor& fill_(Tensor& x, const Scalar& value) {
  phi::VisitDataType(ToPhi(x.dtype()),
                     [&]<typename T>() { std::fill_n(x.data<T>(), x.numel(), value.to<T>()); });
  return x;
}

#define SKIFF_DEFINE_UNARY(name, kernel) \
  Tensor name(const Tensor& x) { return Call(kernel, x); }
#define SKIFF_DEFINE_BINARY(name, kernel, ...) \
  Tensor name(const Tensor& x, const Tensor& y) { return Call(kernel, x, y, __VA_ARGS__); }
SKIFF_FOR_EACH_UNARY_FUNCTION(SKIFF_DEFINE_UNARY)
SKIFF_FOR_EACH_BINARY_FUNCTION(SKIFF_DEFINE_BINARY)

#define SKIFF_DEFINE_ARITHMETIC(symbol, name)                                     \
  Tensor operator symbol(const Tensor& x, const Tensor& y) { return name(x, y); } \
  Tensor operator symbol(const Tensor& x, const Scalar& y) {                      \
    return name(x, full({}, y, x.dtype()));                                       \
  }                                                                               \
  Tensor operator symbol(const Scalar& x, const Tensor& y) {                      \
    return name(full({}, x, y.dtype()), y);                                       \
  }                                                                               \
  Tensor& name##_(Tensor& x, const Tensor& y) { return Overwrite(x, name(x, y)); }
SKIFF_DEFINE_ARITHMETIC(+, add)
SKIFF_DEFINE_ARITHMETIC(-, subtract)
SKIFF_DEFINE_ARITHMETIC(*, multiply)
SKIFF_DEFINE_ARITHMETIC(/, divide)

Tensor operator-(const Tensor& x) { return x * -1; }

Tensor cast(const Tensor& x, DataType dtype) {
  return Call("cast", x, dtype, /*round_to_nearest=*/true);
}

Tensor scale(const Tensor& x, const Scalar& factor, const Scalar& bias, bool bias_after_scale) {
  return Call("scale", x, factor, bias, bias_after_scale);
}

Tensor pow(const Tensor& x, const Scalar& exponent) { return Call("pow", x, exponent); }

Tensor clip(const Tensor& x, const Scalar& lowest, const Scalar& highest) {
  return Call("clip", x, lowest, highest);
}

Tensor where(const Tensor& condition, const Tensor& x, const Tensor& y) {
  return Call("where", condition, x, y);
}

Tensor softmax(const Tensor& x, int axis) { return Call("softmax", x, axis); }

Tensor matmul(const Tensor& x, const Tensor& y, bool transpose_x, bool transpose_y) {
  return Call("matmul", x, y, transpose_x, transpose_y);
}

Tensor sum(const Tensor& x, const IntArray& axes, DataType dtype, bool keepdim) {
  return Call("reduce_sum", x, axes, keepdim, /*reduce_all=*/false, dtype);
}

Tensor mean(const Tensor& x, const IntArray& axes, bool keepdim) {
  return Call("reduce_mean", x, axes, keepdim, /*reduce_all=*/false);
}

Tensor max(const Tensor& x, const IntArray& axes, bool keepdim) {
  return Call("reduce_max", x, axes, keepdim, /*reduce_all=*/false);
}

Tensor min(const Tensor& x, const IntArray& axes, bool keepdim) {
  return Call("reduce_min", x, axes, keepdim, /*reduce_all=*/false);
}

Tensor cumsum(const Tensor& x, const Scalar& axis, bool flatten, bool exclusive, bool reverse) {
  return Call("cumsum", x, axis.to<int>(), flatten, exclusive, reverse);
}

Tensor argmax(const Tensor& x, const Scalar& axis, bool keepdims, bool flatten, DataType dtype) {
  return Call("arg_max", x, axis.to<int64_t>(), keepdims, flatten, dtype);
}

std::tuple<Tensor, Tensor> argsort(const Tensor& x, int axis, bool descending, bool stable) {
  return CallForTwo("argsort", x, axis, descending, stable);
}

std::tuple<Tensor, Tensor> topk(const Tensor& x, const Scalar& k, int axis, bool largest,
                                bool sorted) {
  return CallForTwo("top_k_v2", x, k.to<int64_t>(), axis, largest, sorted);
}

Tensor reshape(const Tensor& x, const IntArray& shape) {
  return CallView("reshape", x, shape.GetData());
}

Tensor squeeze(const Tensor& x, const IntArray& axes) {
  return CallView("squeeze", x, axes.GetData());
}

Tensor unsqueeze(const Tensor& x, const IntArray& axes) {
  return CallView("unsqueeze", x, axes.GetData());
}

Tensor flatten(const Tensor& x, int start_axis, int stop_axis) {
  return CallView("flatten", x, start_axis, stop_axis);
}

Tensor& reshape_(Tensor& x, const IntArray& shape) { return TakeShape(x, reshape(x, shape)); }
Tensor& squeeze_(Tensor& x, const IntArray& axes) { return TakeShape(x, squeeze(x, axes)); }
Tensor& unsqueeze_(Tensor& x, const IntArray& axes) { return TakeShape(x, unsqueeze(x, axes)); }

Tensor transpose(const Tensor& x, const IntArray& order) {
  return Call("transpose", x, vectorize<int>(make_ddim(order)));
}

Tensor expand(const Tensor& x, const IntArray& shape) { return Call("expand", x, shape); }

Tensor tile(const Tensor& x, const IntArray& repeat_times) { return Call("tile", x, repeat_times); }

Tensor concat(const std::vector<Tensor>& x, const Scalar& axis) {
  return Call("concat", x, axis.to<int>());
}

Tensor stack(const std::vector<Tensor>& x, int axis) { return Call("stack", x, axis); }

std::vector<Tensor> split(const Tensor& x, const IntArray& sections, const Scalar& axis) {
  static const api::KernelHandle<api::Tensor, phi::IntArray, int, int, std::vector<api::Tensor>*>
      handle("split");
  std::vector<api::Tensor> parts(sections.size());
  const int from_start = phi::NormalizeAxis(axis.to<int64_t>(), x.dims().size());
  handle(Pass(x), Pass(sections), /*num=*/0, from_start, &parts);
  std::vector<Tensor> results;
  results.reserve(parts.size());
  for (const api::Tensor& part : parts) results.push_back(Hold(part.dense()));
  return results;
}

Tensor slice(const Tensor& x, const IntArray& axes, const IntArray& starts, const IntArray& ends,
             const IntArray& /*infer_flags*/, const IntArray& decrease_axis) {
  return Call("slice", x, axes, starts, ends, decrease_axis);
}

Tensor gather(const Tensor& x, const Tensor& index, const Scalar& axis) {
  return Call("gather", x, index, axis.to<int>());
}

Tensor index_select(const Tensor& x, const Tensor& index, int axis) {
  return gather(x, index, axis);
}

Tensor gather_nd(const Tensor& x, const Tensor& index) { return Call("gather_nd", x, index); }

Tensor take_along_axis(const Tensor& x, const Tensor& index, int axis) {
  return Call("take_along_axis", x, index, axis);
}

Tensor scatter(const Tensor& x, const Tensor& index, const Tensor& updates, bool overwrite) {
  return Call("scatter", x, index, updates, overwrite);
}

Tensor put_along_axis(const Tensor& x, const Tensor& index, const Tensor& values, int axis,
                      const std::string& reduce, bool include_self) {
  return Call("put_along_axis", x, index, values, axis, reduce, include_self);
}

Tensor& put_along_axis_(Tensor& x, const Tensor& index, const Tensor& values, int axis,
                        const std::string& reduce, bool include_self) {
  return Overwrite(x, put_along_axis(x, index, values, axis, reduce, include_self));
}

}  // namespace skiff::compat
