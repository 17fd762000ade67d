// An operator that PD_BUILD_OP declared, once its declaration has been read and checked.
#pragma once

#include <string>
#include <vector>

#include "skiff/compat/paddle/op_builder.h"
#include "skiff/framework/registry/op_proto.h"
#include "skiff/phi/core/function.h"

namespace skiff::compat {

// One of the source's functions, and what each of its parameters stands for.
struct BoundCallback {
  struct Argument {
    phi::Parameter::Role role;
    size_t index;  // Among the operator's inputs, attributes or outputs.
  };

  explicit operator bool() const { return callback.target != nullptr; }

  std::string description;  // "the kernel at my_op.cc:20"
  detail::Callback callback = {};
  std::vector<Argument> arguments = {};
};

struct CustomOperator {
  static constexpr int kNone = -1;

  // How an output relates to the inputs, by their positions.
  struct Origin {
    int in_place = kNone;  // The output is that input, as the kernel left it.
    int like = kNone;      // It has that one's shape and dtype, unless a function says otherwise.
  };

  // Slots go by their names without the marks of Vec and Optional. After the inputs that a gradient
  // declares come those of which it gives the gradient and reads nothing, for their shapes.
  framework::OpProto proto;
  bool is_gradient = false;
  std::vector<Origin> origins;
  BoundCallback kernel;
  BoundCallback infer_shape;
  BoundCallback infer_dtype;
};

// The two functions that the registry holds. Their target is a CustomOperator.
void InferCustomMeta(void* target, const phi::DeviceContext* unused, void* const* arguments);
void RunCustomKernel(void* target, const phi::DeviceContext* dev_ctx, void* const* arguments);

}  // namespace skiff::compat
