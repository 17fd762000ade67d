#include "skiff/framework/passes/kernel_choice.h"

#include <algorithm>
#include <map>

#include "absl/strings/str_join.h"
#include "skiff/phi/core/kernel_factory.h"

namespace skiff::framework {
namespace {

using phi::DataLayout;
using phi::DataType;
using phi::KernelKey;
using Phrases = std::vector<std::string>;

// As the node found it.
const Value& BeforeTransforms(const Value& value) {
  const Node* producer = value.producer;
  const bool is_transformed = producer != nullptr && producer->is_transform;
  return is_transformed ? BeforeTransforms(*producer->Reads()[0]) : value;
}

// The first input that is so, as "X = name"; empty if there is none.
template <typename Predicate>
std::string InputThat(const Node& node, const Predicate& is_so) {
  for (size_t i = 0; i < node.inputs.size(); ++i) {
    for (const Value* input : node.inputs[i]) {
      const Value& found = BeforeTransforms(*input);
      if (is_so(found)) return node.proto().inputs[i].name + " = " + found.name;
    }
  }
  return "";
}

std::string WhyAsked(const Node& node, const KernelKey& asked) {
  Phrases reasons;
  if (node.why_on_host != nullptr)
    reasons.push_back(phi::Format("the host (%s)", node.why_on_host));
  const std::string channels_last =
      InputThat(node, [](const Value& input) { return input.meta.layout() == DataLayout::NHWC; });
  if (asked.layout() == DataLayout::NHWC && !channels_last.empty()) {
    reasons.push_back("the layout of " + channels_last);
  }
  const std::string typed =
      InputThat(node, [&](const Value& input) { return input.meta.dtype() == asked.dtype(); });
  if (!typed.empty()) reasons.push_back("the dtype of " + typed);
  return reasons.empty() ? "" : ": " + absl::StrJoin(reasons, ", and ");
}

std::string WhyChosen(const KernelKey& chosen, const KernelKey& asked) {
  Phrases reasons;
  if (chosen.backend() != asked.backend()) reasons.emplace_back("it serves every backend");
  if (chosen.layout() != asked.layout()) {
    reasons.push_back(phi::Format("none for this dtype is %s", asked.layout()));
  }
  if (chosen.dtype() != asked.dtype()) reasons.emplace_back("it serves every dtype");
  return reasons.empty() ? "an exact match" : "the closest: " + absl::StrJoin(reasons, "; ");
}

// "(CPU, NHWC, float32 float64), (opencl, NHWC, float32)".
std::string OtherKeys(const phi::Kernel& chosen) {
  std::map<std::pair<phi::Backend, DataLayout>, Phrases> dtypes;
  for (const phi::Kernel* kernel : phi::KernelFactory::Instance().Kernels(chosen.name())) {
    const KernelKey key = kernel->key();
    if (key == chosen.key()) continue;
    Phrases& names = dtypes[{key.backend(), key.layout()}];
    std::string name = key.dtype() == DataType::ALL_DTYPE ? "ALL_DTYPE" : ToString(key.dtype());
    if (std::ranges::count(names, name) == 0) names.push_back(std::move(name));
  }
  Phrases keys;
  for (const auto& [where, names] : dtypes) {
    keys.push_back(
        phi::Format("(%s, %s, %s)", where.first, where.second, absl::StrJoin(names, " ")));
  }
  return keys.empty() ? "none" : absl::StrJoin(keys, ", ");
}

}  // namespace

std::string Explain(const KernelChoice& choice) {
  const auto& [node, asked] = choice;
  const phi::Kernel& kernel = *node->kernel;
  std::string text = phi::Format("asks for %s%s\ngets %s from %s, %s\nother keys: %s", asked,
                                 WhyAsked(*node, asked), kernel.key(), kernel.function().source(),
                                 WhyChosen(kernel.key(), asked), OtherKeys(kernel));
  const std::string packed = InputThat(*node, [](const Value& input) {
    return input.is_constant() && input.meta.layout() == DataLayout::PACKED;
  });
  if (!packed.empty()) text += phi::Format("\n%s is a constant, and was packed once", packed);
  return text;
}

}  // namespace skiff::framework
