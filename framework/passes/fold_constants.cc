// Runs at Prepare whatever depends on constants alone, and turns constant tensors that override
// attributes into plain attributes.

#include <algorithm>
#include <unordered_set>

#include "skiff/framework/graph/static_inference.h"
#include "skiff/framework/passes/kernel_selector.h"
#include "skiff/framework/passes/pass.h"

namespace skiff::framework {
namespace {

void AbsorbConstantAttributes(Node* node) {
  for (size_t i = 0; i < node->attr_tensors.size(); ++i) {
    const Values& tensors = node->attr_tensors[i];
    if (tensors.empty() || !std::ranges::all_of(tensors, &Value::is_constant)) continue;
    std::vector<phi::Scalar> elements;
    for (const Value* tensor : tensors) AppendElements(tensor->constant, &elements);
    node->attrs[i] = node->proto().attrs[i].Decode(std::move(elements));
    Graph::DropAttrTensors(node, i);
  }
}

double Bytes(const Value& value) {
  return static_cast<double>(value.meta.numel()) * static_cast<double>(SizeOf(value.meta.dtype()));
}

// A small file must not take gigabytes or hours to load, so what folding may make and compute is in
// proportion to the weights. The rest is left for the run, where a limit and a cancel reach it.
class Allowance {
 public:
  explicit Allowance(Graph* graph) {
    std::unordered_set<const Value*> weights;
    for (const Node* node : graph->Nodes()) {
      for (const Value* value : node->Reads()) {
        if (value->is_constant() && weights.insert(value).second) Earn(Bytes(*value));
      }
    }
  }

  // Returns false, and spends nothing, if the node is too much or its cost cannot be told.
  bool Spend(const Node& node) {
    if (node.HasDataDependentShape()) return false;
    double bytes = 0;
    double work = 0;
    for (const Value* output : node.Writes()) {
      if (!output->meta.rank_known() || !output->meta.dims().IsKnown()) return false;
      if (IsSpelledOut(node, *output)) Earn(Bytes(*output));
      // Each reader may get a copy of its own, scaled or packed.
      bytes += Bytes(*output) * static_cast<double>(std::max<size_t>(output->readers.size(), 1));
      work += Bytes(*output);
    }
    for (const Value* input : node.ElementReads()) work += Bytes(*input);
    if (node.proto().count_flops != nullptr) {
      OperatorCall call = node.BindMeta();
      work += node.Explained([&] { return node.proto().count_flops(OperatorContext(&call)); });
    }
    if (work <= kTrifle) return true;
    if (!(bytes <= bytes_ && work <= work_)) return false;
    bytes_ -= bytes;
    work_ -= work;
    return true;
  }

 private:
  static constexpr double kTrifle = 512;  // Such as shape arithmetic.

  // Whether the file lists its elements in an attribute, and so holds a weight in another form.
  static bool IsSpelledOut(const Node& node, const Value& output) {
    return node.Reads().empty() && std::ranges::any_of(node.attrs, [&](const Attribute& attr) {
             return IsList(attr.type()) && attr.type() != AttrType::kStrings &&
                    std::ssize(attr.As<std::vector<phi::Scalar>>()) == output.meta.numel();
           });
  }

  // Enough to turn int8 into float32 in several steps.
  void Earn(double weight_bytes) {
    bytes_ += 16 * weight_bytes;
    work_ += 256 * weight_bytes;
  }

  double bytes_ = 32 << 20;
  double work_ = 1 << 30;  // Bytes moved, and arithmetic.
};

void FoldConstants(Graph* graph) {
  Allowance allowance(graph);
  KernelSelector selector(graph);
  graph->ForEachNode([&](Node* node) {
    if (!node->op->with_kernel()) return;
    InferStaticMeta(*node);  // Its inputs may be better known now. This also checks the constants.
    AbsorbConstantAttributes(node);
    if (node->IsRepeatable() && !node->IsCopy() &&
        std::ranges::all_of(node->Reads(), &Value::is_constant) && allowance.Spend(*node)) {
      selector.Fold(node);
    }
  });
}

}  // namespace

REGISTER_PASS(fold_constants, 110, FoldConstants);

}  // namespace skiff::framework
