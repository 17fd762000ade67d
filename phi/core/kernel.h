// A registered kernel: a function, the key that it serves, and what each argument must be.
#pragma once

#include <string>
#include <vector>

#include "skiff/phi/common/place.h"
#include "skiff/phi/core/function.h"

#pragma GCC visibility push(default)
namespace skiff::phi {

class KernelKey {
 public:
  KernelKey() = default;
  KernelKey(Backend backend, DataLayout layout, DataType dtype)
      : backend_(backend), layout_(layout), dtype_(dtype) {}
  KernelKey(DataType dtype, Place place)
      : KernelKey(place.backend(), DataLayout::ALL_LAYOUT, dtype) {}

  Backend backend() const { return backend_; }
  DataLayout layout() const { return layout_; }
  DataType dtype() const { return dtype_; }
  void set_backend(Backend backend) { backend_ = backend; }
  void set_layout(DataLayout layout) { layout_ = layout; }
  void set_dtype(DataType dtype) { dtype_ = dtype; }
  bool operator==(const KernelKey&) const = default;

 private:
  Backend backend_ = Backend::ALL_BACKEND;
  DataLayout layout_ = DataLayout::ALL_LAYOUT;
  DataType dtype_ = DataType::ALL_DTYPE;
};

// "(CPU, NHWC, float32)".
std::string ToString(const KernelKey& key);

// What a kernel needs of one input, or gives in one output. It starts as the kernel's backend and
// layout; the body of PD_REGISTER_KERNEL changes it.
struct TensorArgDef {
  TensorType type;
  Backend backend;
  DataLayout layout;
  // If set, an input of any other dtype is cast to it first: one kernel serves all index types.
  DataType dtype = DataType::UNDEFINED;
  Function packer = {};

  TensorArgDef& SetBackend(Backend value);
  TensorArgDef& SetDataLayout(DataLayout value);
  TensorArgDef& SetDataType(DataType value);

  // The kernel gets this input as `function` rewrites it: same dims, layout PACKED. A constant is
  // packed once, and anything else in each run. The parameters are the context, the row-major
  // input, as many of the operator's first attributes as it needs, its position if the slot is a
  // list, and the packed tensor, for which it reserves whatever memory its format takes.
  template <typename... Params>
  TensorArgDef& SetPacker(void (*function)(Params...)) {
    packer = Function::OnDevice(function, "");
    return SetDataLayout(DataLayout::NCHW);
  }
};

class Kernel {
 public:
  Kernel(std::string name, KernelKey key, Function function);

  const std::string& name() const { return name_; }
  KernelKey key() const { return key_; }
  const Function& function() const { return function_; }
  const Function& planner() const { return planner_; }
  const std::vector<TensorArgDef>& inputs() const { return inputs_; }
  const std::vector<TensorArgDef>& outputs() const { return outputs_; }

  TensorArgDef& InputAt(size_t index);
  TensorArgDef& OutputAt(size_t index);

  // `function` has a kernel's usual parameters, and runs after InferMeta whenever shapes change,
  // when tensors have dims but no data. The kernel takes its result in place of the attributes.
  template <typename Plan, typename... Params>
  void SetPlanner(Plan (*function)(Params...)) {
    planner_ = Function::OnDevice(function, function_.source());
  }

  // It takes the place of the kernel that has this name and key. Without this, the two clash.
  void ReplaceExisting() { replaces_existing_ = true; }
  bool replaces_existing() const { return replaces_existing_; }

 private:
  std::string name_;
  KernelKey key_;
  Function function_;
  Function planner_;
  std::vector<TensorArgDef> inputs_;
  std::vector<TensorArgDef> outputs_;
  bool replaces_existing_ = false;
};

}  // namespace skiff::phi
#pragma GCC visibility pop
