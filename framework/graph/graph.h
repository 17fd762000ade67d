// A program as Prepare and the passes see it: attributes are decoded, slots are in the maker's
// order, and every value is written once. Tensor arrays are the exception, and change in place.
#pragma once

#include <deque>
#include <functional>
#include <list>
#include <memory>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "skiff/framework/registry/op_info.h"
#include "skiff/phi/common/caught_error.h"
#include "skiff/phi/core/dense_tensor.h"

namespace skiff::framework {

struct Block;
struct Node;

// The nodes that read a value, once for each use and in no order. One weight may have as many as
// the program has operators, so taking one out does not search a long list.
class Readers {
 public:
  auto begin() const { return nodes_.begin(); }
  auto end() const { return nodes_.end(); }
  size_t size() const { return nodes_.size(); }
  bool empty() const { return nodes_.empty(); }
  Node* operator[](size_t index) const { return nodes_[index]; }

  void Add(Node* node);
  void Remove(const Node* node);

 private:
  std::vector<Node*> nodes_;
  std::set<std::pair<const Node*, size_t>> positions_;  // Of those beyond the first few.
};

struct Value {
  int id = 0;
  std::string name;
  // All that is known before the program runs. Trust its dims only if its rank is known.
  phi::MetaTensor meta;
  // What the program says of it, for when nothing better can be worked out.
  phi::MetaTensor declared;
  // Released as soon as nothing uses it, so that a weight is never held beside its packed copy.
  phi::DenseTensor constant;
  phi::Place place;  // Settled when kernels are chosen.
  Node* producer = nullptr;
  Readers readers;
  int exports = 0;  // Uses from outside the nodes: as a fetch, state or carried value.

  bool is_constant() const { return constant.initialized(); }
  bool is_dense() const { return meta.type() == phi::TensorType::kDense; }
  bool is_used() const { return !readers.empty() || exports > 0; }
  bool HasRank(int rank) const { return meta.rank_known() && meta.rank() == rank; }
  // The one node that uses it, if that is in its producer's block and has its op_device. Else null.
  Node* SoleReader() const;
};

using Values = std::vector<Value*>;

struct Node {
  explicit Node(const OpInfo& info);

  const OpInfo* op;
  std::string origin;  // Its place in the program, for messages.
  // Each in the order of the OpProto. An absent slot is an empty list.
  std::vector<Values> inputs;
  std::vector<Attribute> attrs;
  std::vector<Values> attr_tensors;  // Where not empty, their elements replace the attribute.
  std::vector<Values> outputs;
  std::unique_ptr<Block> body;  // Of a control-flow operator.

  bool host_only = false;     // Its op_device is cpu.
  bool is_transform = false;  // It was inserted to give a kernel what it needs.

  // Set when its kernel is chosen. `function` is the kernel's, or one of its packers.
  phi::Place place;
  const char* why_on_host = nullptr;
  std::string explanation;  // Why it has this kernel, or why this transform is needed.
  const phi::Kernel* kernel = nullptr;
  const phi::Function* function = nullptr;

  Block* block = nullptr;  // Null once erased.
  std::list<Node>::iterator position;

  const OpProto& proto() const { return op->proto; }
  const std::string& type() const { return op->proto.type; }
  // The slot's first value, or null.
  Value* Input(std::string_view slot) const;
  Value* Output(std::string_view slot) const;
  template <typename T>
  decltype(auto) Attr(std::string_view name) const {
    return attrs[proto().AttrIndex(name)].Get<T>();
  }

  bool HasAttrTensors() const;
  // Writing its dense outputs is all that it does.
  bool IsPure() const;
  // The same, and they are not random, so it may run at another time or not on each run.
  bool IsRepeatable() const { return IsPure() && !proto().is_random; }
  bool IsCopy() const { return proto().copies_to != nullptr; }
  // Its maker says so, or it takes a dense tensor out of an array, into which InferMeta cannot see.
  bool HasDataDependentShape() const;
  // Inputs, then attribute tensors.
  Values Reads() const;
  Values AttrReads() const;
  // Without the inputs of which it reads only the metadata.
  Values ElementReads() const;
  Values Writes() const;
  // Its arguments, with the tensor that `tensor_of` gives for each value.
  OperatorCall Bind(const std::function<phi::MetaTensor*(Value*)>& tensor_of) const;
  // The same with each value's metadata, for the hooks that run at Prepare.
  OperatorCall BindMeta() const;
  // "in operator relu (block 0, operator 7): X = a float32[2, 3] -> Out = b".
  std::string Describe(const OperatorCall& call) const;
  // Returns what `action` does, and adds the node's description to what it throws.
  template <typename Action>
  auto Explained(const Action& action) const {
    try {
      return action();
    } catch (...) {
      PADDLE_THROW(phi::CaughtError(Describe(BindMeta())));
    }
  }
};

// A variable of an outer block that an inner block writes. `current` starts as `initial` (or unset,
// if that is null), is what the inner block and all later nodes read, and takes the value of
// `result` after each run of the inner block.
struct Carried {
  Value* initial;
  Value* current;
  Value* result;
};

struct Block {
  std::list<Node> nodes;
  std::vector<Carried> carried;
  Values arrays;  // Declared here, and so emptied whenever the block starts.
};

// A persistable variable that is no constant: it lives in a Scope. Either value may be null.
struct State {
  std::string name;
  Value* initial;
  Value* final;
  phi::Place place;  // Where it was at Prepare, and stays. The host, if it was nowhere.
};

class Graph {
 public:
  using NamedValues = std::vector<std::pair<std::string_view, Value*>>;

  Graph() = default;
  Graph(const Graph&) = delete;
  Graph& operator=(const Graph&) = delete;

  Value* NewValue(std::string name);
  Value* NewConstant(std::string name, phi::DenseTensor tensor);
  int num_values() const { return static_cast<int>(values_.size()); }

  // Both link the node to its values, and work out its outputs' metadata. Insert puts a new node
  // before `next`, or else at the end of `block`; it skips null values, decodes `attrs`, and takes
  // the op_device of `next`.
  Node* Append(Block* block, Node node) { return Link(block, block->nodes.end(), std::move(node)); }
  Node* Insert(Block* block, const Node* next, std::string_view type, const NamedValues& inputs,
               const AttributeMap& attrs, const NamedValues& outputs);
  // Puts a new node in the place of `old`. It usually takes over the outputs, and so their names.
  Node* Replace(Node* old, std::string_view type, const NamedValues& inputs,
                const AttributeMap& attrs, const NamedValues& outputs);
  void Erase(Node* node);

  // `use` is one of the node's inputs or attribute tensors.
  static void SetUse(Node* node, Value*& use, Value* value);
  static void DropAttrTensors(Node* node, size_t attr);

  // In order, with an operator's body before what follows it.
  std::vector<Node*> Nodes();
  // Visits the nodes that exist now. `visit` may insert and erase; erased nodes are skipped.
  void ForEachNode(const std::function<void(Node*)>& visit);

  phi::Place device;  // Where it is to run, as far as it can.
  bool may_fall_back = true;

  Block main;
  Values feeds;
  Values fetches;
  std::vector<State> states;

 private:
  Node* Link(Block* block, std::list<Node>::iterator next, Node node);

  std::deque<Value> values_;
  std::list<Node> erased_;  // Kept so that a pass can still look at what it erased.
};

}  // namespace skiff::framework
