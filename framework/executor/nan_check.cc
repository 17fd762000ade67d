#include "skiff/framework/executor/nan_check.h"

#include <cmath>

#include "skiff/framework/executor/elements.h"
#include "skiff/phi/core/selected_rows.h"

namespace skiff::framework {
namespace {

// "a NaN at [0, 2]", or empty. What an array holds was checked when it was made.
std::string FirstNonFinite(const phi::MetaTensor& any) {
  if (any.type() == phi::TensorType::kTensorArray) return "";
  const bool is_dense = any.type() == phi::TensorType::kDense;
  const phi::DenseTensor& tensor = is_dense ? static_cast<const phi::DenseTensor&>(any)
                                            : static_cast<const phi::SelectedRows&>(any).value();
  if (!tensor.initialized() || !phi::IsFloating(tensor.dtype())) return "";
  const phi::DenseTensor host = tensor.place().is_host() ? tensor : CopyTo(tensor, phi::CPUPlace());
  const int64_t position = FindNonFinite(host);
  if (position < 0) return "";
  phi::DDim index = IndexAt(host, position);
  if (!is_dense) index[0] = static_cast<const phi::SelectedRows&>(any).rows()[index[0]];
  const auto value = GetElement(host, position).to<double>();
  return phi::Format("%s at %s",
                     std::isnan(value) ? "a NaN" : phi::Format("an infinity (%f)", value), index);
}

bool IsPacked(const Value& value) { return value.meta.layout() == phi::DataLayout::PACKED; }

}  // namespace

NanCheck::NanCheck(const Step& step, const phi::DeviceContext& dev_ctx)
    : step_(step), dev_ctx_(dev_ctx) {
  const Node& node = step.node();
  for (size_t i = 0; i < node.inputs.size(); ++i) {
    if (node.proto().inputs[i].meta_only) continue;
    for (size_t j = 0; j < node.inputs[i].size(); ++j) {
      const Value& input = *node.inputs[i][j];
      if (IsPacked(input)) {
        about_inputs_ +=
            phi::Format("\n  %s is packed, and is examined only with optimization off", input.name);
      } else if (input.producer == nullptr) {  // Otherwise it was checked as an output.
        const std::string found = FirstNonFinite(*step.call().inputs[i][j]);
        if (found.empty()) continue;
        about_inputs_ += phi::Format("\n  its input %s already holds %s", input.name, found);
        inputs_hold_one_ = true;
      }
    }
  }
}

void NanCheck::CheckOutputs() const {
  const Node& node = step_.node();
  dev_ctx_.Wait();
  for (size_t i = 0; i < node.outputs.size(); ++i) {
    for (size_t j = 0; j < node.outputs[i].size(); ++j) {
      const Value& output = *node.outputs[i][j];
      const std::string found = IsPacked(output) ? "" : FirstNonFinite(*step_.call().outputs[i][j]);
      PADDLE_ENFORCE(found.empty(), errors::PreconditionNotMet(
                                        "operator %s %s %s of %s%s\n  %s", node.type(),
                                        inputs_hold_one_ ? "passes on" : "makes", found,
                                        output.name, about_inputs_, node.Describe(step_.call())));
    }
  }
}

}  // namespace skiff::framework
