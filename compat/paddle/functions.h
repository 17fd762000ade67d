// Eager functions on paddle::Tensor, with Paddle's names and parameters. Most are one eager call.
// One whose name ends in `_` writes its result into its first argument.
#pragma once

#include <tuple>

#include "skiff/compat/paddle/tensor.h"

// Each row is a function and its kernel. For those of two tensors, the kernel's attributes follow.
#define SKIFF_FOR_EACH_UNARY_FUNCTION(X) \
  X(abs, "abs")                          \
  X(assign, "assign")                    \
  X(ceil, "ceil")                        \
  X(cos, "cos")                          \
  X(erf, "erf")                          \
  X(exp, "exp")                          \
  X(floor, "floor")                      \
  X(isfinite, "isfinite_v2")             \
  X(isinf, "isinf_v2")                   \
  X(isnan, "isnan_v2")                   \
  X(log, "log")                          \
  X(logical_not, "logical_not")          \
  X(nonzero, "nonzero")                  \
  X(reciprocal, "reciprocal")            \
  X(relu, "relu")                        \
  X(rsqrt, "rsqrt")                      \
  X(sigmoid, "sigmoid")                  \
  X(sign, "sign")                        \
  X(silu, "silu")                        \
  X(sin, "sin")                          \
  X(sqrt, "sqrt")                        \
  X(square, "square")                    \
  X(tanh, "tanh")

#define SKIFF_FOR_EACH_BINARY_FUNCTION(X)              \
  X(add, "elementwise_add", -1)                        \
  X(subtract, "elementwise_sub", -1)                   \
  X(multiply, "elementwise_mul", -1)                   \
  X(divide, "elementwise_div", -1)                     \
  X(floor_divide, "elementwise_floordiv", -1)          \
  X(remainder, "elementwise_mod", -1)                  \
  X(elementwise_pow, "elementwise_pow", -1)            \
  X(maximum, "elementwise_max", -1, /*keep_nan=*/true) \
  X(minimum, "elementwise_min", -1, /*keep_nan=*/true) \
  X(equal, "equal", -1, /*strict=*/true)               \
  X(not_equal, "not_equal", -1, /*strict=*/true)       \
  X(less_than, "less_than", -1)                        \
  X(less_equal, "less_equal", -1)                      \
  X(greater_than, "greater_than", -1)                  \
  X(greater_equal, "greater_equal", -1)                \
  X(logical_and, "logical_and", -1)                    \
  X(logical_or, "logical_or", -1)

#pragma GCC visibility push(default)
namespace skiff::compat {

Tensor empty(const IntArray& shape, DataType dtype = DataType::FLOAT32, const Place& place = {});
Tensor zeros(const IntArray& shape, DataType dtype = DataType::FLOAT32, const Place& place = {});
Tensor ones(const IntArray& shape, DataType dtype = DataType::FLOAT32, const Place& place = {});
Tensor full(const IntArray& shape, const Scalar& value, DataType dtype = DataType::FLOAT32,
            const Place& place = {});
// By default these have the dtype of `x`.
Tensor empty_like(const Tensor& x, DataType dtype = DataType::UNDEFINED, const Place& place = {});
Tensor zeros_like(const Tensor& x, DataType dtype = DataType::UNDEFINED, const Place& place = {});
Tensor ones_like(const Tensor& x, DataType dtype = DataType::UNDEFINED, const Place& place = {});
Tensor full_like(const Tensor& x, const Scalar& value, DataType dtype = DataType::UNDEFINED,
                 const Place& place = {});
Tensor& fill_(Tensor& x, const Scalar& value);

#define SKIFF_DECLARE_UNARY(name, kernel) Tensor name(const Tensor& x);
#define SKIFF_DECLARE_BINARY(name, ...) Tensor name(const Tensor& x, const Tensor& y);
SKIFF_FOR_EACH_UNARY_FUNCTION(SKIFF_DECLARE_UNARY)
SKIFF_FOR_EACH_BINARY_FUNCTION(SKIFF_DECLARE_BINARY)
#undef SKIFF_DECLARE_UNARY
#undef SKIFF_DECLARE_BINARY

// A number takes the dtype of the tensor.
#define SKIFF_DECLARE_ARITHMETIC(symbol, in_place)          \
  Tensor operator symbol(const Tensor& x, const Tensor& y); \
  Tensor operator symbol(const Tensor& x, const Scalar& y); \
  Tensor operator symbol(const Scalar& x, const Tensor& y); \
  Tensor& in_place(Tensor& x, const Tensor& y)
SKIFF_DECLARE_ARITHMETIC(+, add_);
SKIFF_DECLARE_ARITHMETIC(-, subtract_);
SKIFF_DECLARE_ARITHMETIC(*, multiply_);
SKIFF_DECLARE_ARITHMETIC(/, divide_);
#undef SKIFF_DECLARE_ARITHMETIC
Tensor operator-(const Tensor& x);

Tensor cast(const Tensor& x, DataType dtype);
Tensor scale(const Tensor& x, const Scalar& factor = 1, const Scalar& bias = 0,
             bool bias_after_scale = true);
Tensor pow(const Tensor& x, const Scalar& exponent);
Tensor clip(const Tensor& x, const Scalar& lowest, const Scalar& highest);
Tensor where(const Tensor& condition, const Tensor& x, const Tensor& y);
Tensor softmax(const Tensor& x, int axis = -1);
Tensor matmul(const Tensor& x, const Tensor& y, bool transpose_x = false, bool transpose_y = false);

// No axes means all of them.
Tensor sum(const Tensor& x, const IntArray& axes = {}, DataType dtype = DataType::UNDEFINED,
           bool keepdim = false);
Tensor mean(const Tensor& x, const IntArray& axes = {}, bool keepdim = false);
Tensor max(const Tensor& x, const IntArray& axes = {}, bool keepdim = false);
Tensor min(const Tensor& x, const IntArray& axes = {}, bool keepdim = false);
Tensor cumsum(const Tensor& x, const Scalar& axis = -1, bool flatten = false,
              bool exclusive = false, bool reverse = false);
Tensor argmax(const Tensor& x, const Scalar& axis, bool keepdims = false, bool flatten = false,
              DataType dtype = DataType::INT64);
// These two give values and indices.
std::tuple<Tensor, Tensor> argsort(const Tensor& x, int axis = -1, bool descending = false,
                                   bool stable = false);
std::tuple<Tensor, Tensor> topk(const Tensor& x, const Scalar& k = 1, int axis = -1,
                                bool largest = true, bool sorted = true);

// These share the memory of `x`.
Tensor reshape(const Tensor& x, const IntArray& shape);
Tensor squeeze(const Tensor& x, const IntArray& axes = {});
Tensor unsqueeze(const Tensor& x, const IntArray& axes);
Tensor flatten(const Tensor& x, int start_axis = 1, int stop_axis = 1);
Tensor& reshape_(Tensor& x, const IntArray& shape);
Tensor& squeeze_(Tensor& x, const IntArray& axes = {});
Tensor& unsqueeze_(Tensor& x, const IntArray& axes);

Tensor transpose(const Tensor& x, const IntArray& order);
Tensor expand(const Tensor& x, const IntArray& shape);
Tensor tile(const Tensor& x, const IntArray& repeat_times);
Tensor concat(const std::vector<Tensor>& x, const Scalar& axis = 0);
Tensor stack(const std::vector<Tensor>& x, int axis = 0);
std::vector<Tensor> split(const Tensor& x, const IntArray& sections, const Scalar& axis);
Tensor slice(const Tensor& x, const IntArray& axes, const IntArray& starts, const IntArray& ends,
             const IntArray& infer_flags = {}, const IntArray& decrease_axis = {});

Tensor gather(const Tensor& x, const Tensor& index, const Scalar& axis = 0);
Tensor index_select(const Tensor& x, const Tensor& index, int axis = 0);
Tensor gather_nd(const Tensor& x, const Tensor& index);
Tensor take_along_axis(const Tensor& x, const Tensor& index, int axis);
Tensor scatter(const Tensor& x, const Tensor& index, const Tensor& updates, bool overwrite = true);
Tensor put_along_axis(const Tensor& x, const Tensor& index, const Tensor& values, int axis,
                      const std::string& reduce = "assign", bool include_self = true);
Tensor& put_along_axis_(Tensor& x, const Tensor& index, const Tensor& values, int axis,
                        const std::string& reduce = "assign", bool include_self = true);

}  // namespace skiff::compat
#pragma GCC visibility pop
