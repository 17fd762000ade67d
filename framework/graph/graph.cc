#include "skiff/framework/graph/graph.h"

#include <algorithm>

#include "skiff/framework/graph/static_inference.h"
#include "skiff/phi/core/budget.h"

namespace skiff::framework {
namespace {

constexpr size_t kSearchedReaders = 16;

Value* First(const Values& values) { return values.empty() ? nullptr : values[0]; }

void Flatten(const std::vector<Values>& slots, Values* all) {
  for (const Values& slot : slots) all->insert(all->end(), slot.begin(), slot.end());
}

void RemoveReader(Value* value, const Node* node) {
  value->readers.Remove(node);
  if (!value->is_used()) value->constant = {};
}

void Collect(Block* block, std::vector<Node*>* nodes) {
  for (Node& node : block->nodes) {
    nodes->push_back(&node);
    if (node.body) Collect(node.body.get(), nodes);
  }
}

}  // namespace

void Readers::Add(Node* node) {
  if (size() >= kSearchedReaders) positions_.emplace(node, size());
  nodes_.push_back(node);
}

void Readers::Remove(const Node* node) {
  const auto noted = positions_.lower_bound({node, 0});
  const size_t position = noted != positions_.end() && noted->first == node
                              ? positions_.extract(noted).value().second
                              : std::ranges::find(nodes_, node) - begin();
  // The last takes its place.
  if (auto last = positions_.extract({nodes_.back(), size() - 1});
      last && position >= kSearchedReaders) {
    last.value().second = position;
    positions_.insert(std::move(last));
  }
  nodes_[position] = nodes_.back();
  nodes_.pop_back();
}

Node* Value::SoleReader() const {
  const bool sole = readers.size() == 1 && exports == 0 && producer != nullptr &&
                    readers[0]->block == producer->block &&
                    readers[0]->host_only == producer->host_only;
  return sole ? readers[0] : nullptr;
}

Node::Node(const OpInfo& info)
    : op(&info),
      inputs(info.proto.inputs.size()),
      attrs(info.proto.attrs.size()),
      attr_tensors(info.proto.attrs.size()),
      outputs(info.proto.outputs.size()) {}

Value* Node::Input(std::string_view slot) const { return First(inputs[proto().InputIndex(slot)]); }

Value* Node::Output(std::string_view slot) const {
  return First(outputs[proto().OutputIndex(slot)]);
}

bool Node::HasAttrTensors() const { return !std::ranges::all_of(attr_tensors, &Values::empty); }

bool Node::IsPure() const {
  return !proto().has_side_effects && !body && std::ranges::all_of(Writes(), &Value::is_dense);
}

bool Node::HasDataDependentShape() const {
  const auto is_array = [](const Value* value) {
    return value->meta.type() == phi::TensorType::kTensorArray;
  };
  return proto().has_data_dependent_shape || (std::ranges::any_of(Reads(), is_array) &&
                                              std::ranges::any_of(Writes(), &Value::is_dense));
}

Values Node::Reads() const {
  Values all;
  Flatten(inputs, &all);
  Flatten(attr_tensors, &all);
  return all;
}

Values Node::AttrReads() const {
  Values all;
  Flatten(attr_tensors, &all);
  return all;
}

Values Node::ElementReads() const {
  Values all;
  for (size_t i = 0; i < inputs.size(); ++i) {
    if (!proto().inputs[i].meta_only) all.insert(all.end(), inputs[i].begin(), inputs[i].end());
  }
  Flatten(attr_tensors, &all);
  return all;
}

Values Node::Writes() const {
  Values all;
  Flatten(outputs, &all);
  return all;
}

OperatorCall Node::Bind(const std::function<phi::MetaTensor*(Value*)>& tensor_of) const {
  const auto bind = [&](const std::vector<Values>& slots) {
    std::vector<std::vector<phi::MetaTensor*>> tensors(slots.size());
    for (size_t i = 0; i < slots.size(); ++i) {
      for (Value* value : slots[i]) tensors[i].push_back(tensor_of(value));
    }
    return tensors;
  };
  return {&proto(), bind(inputs), attrs, bind(outputs)};
}

OperatorCall Node::BindMeta() const {
  return Bind([](Value* value) { return &value->meta; });
}

std::string Node::Describe(const OperatorCall& call) const {
  std::string text = phi::Format("in operator %s (%s):", type(), origin);
  for (size_t i = 0; i < inputs.size(); ++i) {
    for (size_t j = 0; j < inputs[i].size(); ++j) {
      text += phi::Format(" %s = %s %s", proto().inputs[i].name, inputs[i][j]->name,
                          *call.inputs[i][j]);
    }
  }
  text += " ->";
  for (size_t i = 0; i < outputs.size(); ++i) {
    for (const Value* output : outputs[i]) {
      text += phi::Format(" %s = %s", proto().outputs[i].name, output->name);
    }
  }
  return text;
}

Value* Graph::NewValue(std::string name) {
  Value& value = values_.emplace_back();
  value.id = num_values() - 1;
  value.name = std::move(name);
  return &value;
}

Value* Graph::NewConstant(std::string name, phi::DenseTensor tensor) {
  Value* value = NewValue(std::move(name));
  value->meta = tensor;
  value->constant = std::move(tensor);
  return value;
}

Node* Graph::Link(Block* block, std::list<Node>::iterator next, Node node) {
  const auto position = block->nodes.insert(next, std::move(node));
  Node* linked = &*position;
  linked->block = block;
  linked->position = position;
  for (Value* value : linked->Reads()) value->readers.Add(linked);
  for (Value* value : linked->Writes()) value->producer = linked;
  if (linked->op->with_kernel()) InferStaticMeta(*linked);
  return linked;
}

Node* Graph::Insert(Block* block, const Node* next, std::string_view type,
                    const NamedValues& inputs, const AttributeMap& attrs,
                    const NamedValues& outputs) {
  Node node(OpInfoMap::Instance().Get(type));
  const OpProto& proto = node.proto();
  node.origin = next != nullptr ? next->origin : "after the last operator";
  node.host_only = next != nullptr && next->host_only;
  for (const auto& [slot, value] : inputs) {
    if (value != nullptr) node.inputs[proto.InputIndex(slot)].push_back(value);
  }
  for (const auto& [slot, value] : outputs) node.outputs[proto.OutputIndex(slot)].push_back(value);
  for (size_t i = 0; i < proto.attrs.size(); ++i) {
    const auto given = attrs.find(proto.attrs[i].name);
    node.attrs[i] = proto.attrs[i].Decode(given == attrs.end() ? Attribute() : given->second);
  }
  return Link(block, next != nullptr ? next->position : block->nodes.end(), std::move(node));
}

Node* Graph::Replace(Node* old, std::string_view type, const NamedValues& inputs,
                     const AttributeMap& attrs, const NamedValues& outputs) {
  Node* node = Insert(old->block, old, type, inputs, attrs, outputs);
  Erase(old);
  return node;
}

void Graph::Erase(Node* node) {
  for (Value* value : node->Reads()) RemoveReader(value, node);
  for (Value* value : node->Writes()) {
    if (value->producer == node) value->producer = nullptr;
  }
  erased_.splice(erased_.end(), node->block->nodes, node->position);
  node->block = nullptr;
}

void Graph::SetUse(Node* node, Value*& use, Value* value) {
  if (use == value) return;
  value->readers.Add(node);
  RemoveReader(std::exchange(use, value), node);
}

void Graph::DropAttrTensors(Node* node, size_t attr) {
  for (Value* value : std::exchange(node->attr_tensors[attr], {})) RemoveReader(value, node);
}

std::vector<Node*> Graph::Nodes() {
  std::vector<Node*> nodes;
  Collect(&main, &nodes);
  return nodes;
}

void Graph::ForEachNode(const std::function<void(Node*)>& visit) {
  for (Node* node : Nodes()) {
    phi::CheckInterruption();
    if (node->block != nullptr) visit(node);
  }
}

}  // namespace skiff::framework
