#include "skiff/framework/graph/import.h"

#include <map>
#include <set>
#include <unordered_map>

#include "skiff/framework/graph/decode_op.h"
#include "skiff/framework/registry/unknown_operators.h"

namespace skiff::framework {
namespace {

class Importer {
 public:
  Importer(const ProgramDesc& program, Scope* scope, const ImportOptions& options, Graph* graph)
      : program_(program), scope_(scope), options_(options), graph_(graph) {}

  void Import() {
    written_.resize(program_.Size());
    FindWritten(0, 0);
    levels_.push_back({&program_.Block(0), &graph_->main, {}});
    for (const std::string& name : options_.feeds) AddFeed(name);
    ImportOps();

    for (const std::string& name : options_.fetches) graph_->fetches.push_back(Export(Read(name)));
    for (const auto& [column, value] : fetched_) graph_->fetches.push_back(value);
    for (const Value* value : graph_->fetches) {
      const bool is_rows = value->meta.type() == phi::TensorType::kSelectedRows;
      PADDLE_ENFORCE(
          value->is_dense() || (is_rows && options_.may_fetch_selected_rows),
          errors::Unimplemented("cannot fetch %s, which is a %s", value->name, value->meta.type()));
    }
    for (const std::string& name : *written_[0]) {
      const VarDesc* var = program_.Block(0).FindVar(name);
      if (var == nullptr || !var->Persistable() || var->GetType() != VarType::DENSE_TENSOR)
        continue;
      Value* last = Export(Read(name));
      PADDLE_ENFORCE(last->is_dense(), errors::InvalidArgument("the weight %s cannot become a %s",
                                                               name, last->meta.type()));
      graph_->states.push_back({name, nullptr, last, PlaceInScope(name)});
    }
  }

 private:
  // One for each block that is being imported, outermost first.
  struct Level {
    const BlockDesc* desc;
    Block* block;
    std::unordered_map<std::string, Value*> latest;
    std::unordered_map<std::string, Value*> arrays = {};
  };

  static Value* Export(Value* value) {
    if (value != nullptr) ++value->exports;
    return value;
  }

  phi::Place PlaceInScope(const std::string& name) const {
    const Variable* var = scope_->FindVar(name);
    const bool is_dense = var != nullptr && var->IsType<phi::DenseTensor>();
    return is_dense ? var->Get<phi::DenseTensor>().place() : phi::CPUPlace();
  }

  static std::optional<int> SubBlock(const OpDesc& op) {
    if (!OpInfoMap::Instance().Get(op.Type()).control_flow()) return std::nullopt;
    return op.GetAttr("sub_block").Get<BlockRef>().index;
  }

  // Notes which variables a block writes that are visible outside it, and checks that blocks form a
  // tree. For block 0, it notes them all.
  void FindWritten(int id, int depth) {
    const BlockDesc& block = program_.Block(id);
    PADDLE_ENFORCE(!written_[id], errors::InvalidArgument("block %d has more than one owner", id));
    PADDLE_ENFORCE_LE(depth, kMaxBlockDepth,
                      errors::InvalidArgument("blocks nest more than %d deep", kMaxBlockDepth));
    std::set<std::string>& written = written_[id].emplace();
    const auto note = [&](const std::string& name) {
      const VarDesc* own = block.FindVar(name);
      if (id == 0 || own == nullptr || own->Persistable()) written.insert(name);
    };
    for (const OpDesc& op : block.AllOps()) {
      for (const std::string& name : WrittenNames(op)) note(name);
      if (const auto child = SubBlock(op)) {
        FindWritten(*child, depth + 1);
        for (const std::string& name : *written_[*child]) note(name);
      }
    }
  }

  // The declaration that is visible here, and the level that has it.
  std::pair<const VarDesc*, Level*> FindDeclaration(const std::string& name) {
    for (auto level = levels_.rbegin(); level != levels_.rend(); ++level) {
      if (const VarDesc* var = level->desc->FindVar(name)) return {var, &*level};
    }
    return {nullptr, nullptr};
  }

  Value* NewVersion(const std::string& name) {
    const int version = versions_[name]++;
    Value* value = graph_->NewValue(version == 0 ? name : phi::Format("%s@%d", name, version));
    if (const VarDesc* var = FindDeclaration(name).first) value->declared = DeclaredMeta(*var);
    value->meta = value->declared;
    return value;
  }

  void AddFeed(const std::string& name) {
    Value* value = NewVersion(name);
    PADDLE_ENFORCE(value->is_dense() && value->meta.dtype() != phi::DataType::UNDEFINED,
                   errors::NotFound("the input %s is not a dense tensor of the program", name));
    PADDLE_ENFORCE(levels_[0].latest.emplace(name, value).second,
                   errors::InvalidArgument("the input %s is named twice", name));
    graph_->feeds.push_back(value);
  }

  Value* Persistent(const std::string& name) {
    Value* value = NewVersion(name);
    const phi::DenseTensor& tensor = scope_->GetTensor(name);
    PADDLE_ENFORCE(tensor.initialized(), errors::NotFound("the weight %s holds no data", name));
    value->meta = tensor;
    value->place = tensor.place();
    // Passes read the elements of constants, so those must be on the host.
    if (options_.freeze_weights && !written_[0]->contains(name) && tensor.place().is_host()) {
      value->constant = tensor;
      scope_->EraseVar(name);
    } else {
      value->meta.set_dims(phi::DDim::Filled(tensor.rank(), phi::kUnknownDim));
      graph_->states.push_back({name, value, nullptr, tensor.place()});
    }
    return value;
  }

  // The variable's value at this point, or null if nothing has given it one.
  Value* Find(const std::string& name) {
    const auto [var, home] = FindDeclaration(name);
    if (var != nullptr && var->GetType() == VarType::TENSOR_ARRAY) {
      Value*& array = home->arrays[name];
      if (array == nullptr) array = home->block->arrays.emplace_back(NewVersion(name));
      return array;
    }
    for (auto level = levels_.rbegin(); level != levels_.rend(); ++level) {
      if (const auto found = level->latest.find(name); found != level->latest.end()) {
        return found->second;
      }
    }
    if (var == nullptr || !var->Persistable() || scope_->FindVar(name) == nullptr) return nullptr;
    return levels_[0].latest[name] = Persistent(name);
  }

  Value* Read(const std::string& name, bool may_be_unset = false) {
    if (Value* value = Find(name)) return value;
    const VarDesc* var = FindDeclaration(name).first;
    PADDLE_ENFORCE_NOT_NULL(var, errors::NotFound("the program has no variable %s", name));
    PADDLE_ENFORCE(!var->Persistable(),
                   errors::NotFound("the weight %s is not in the scope", name));
    PADDLE_ENFORCE(may_be_unset,
                   errors::NotFound("variable %s is read before it is fed or written", name));
    return NewVersion(name);
  }

  Value* ReadInSlot(const std::string& name, const SlotDef& slot) {
    const auto shaped = slot.shape_of.empty() ? shapes_.end() : shapes_.find(name);
    return shaped != shapes_.end() ? shaped->second : Read(name, slot.may_be_unset);
  }

  void NoteShapes(const OpDesc& op, const Node& node) {
    for (const SlotDef& slot : node.proto().unused_outputs) {
      if (slot.shape_of.empty()) continue;
      for (const std::string& name : op.Output(slot.name))
        shapes_[name] = node.Input(slot.shape_of);
    }
  }

  bool IsArray(const std::string& name) {
    const VarDesc* var = FindDeclaration(name).first;
    return var != nullptr && var->GetType() == VarType::TENSOR_ARRAY;
  }

  Value* Write(const std::string& name) {
    return IsArray(name) ? Find(name) : levels_.back().latest[name] = NewVersion(name);
  }

  void ImportOps() {
    const BlockDesc& desc = *levels_.back().desc;
    int index = 0;
    for (const OpDesc& op : desc.AllOps()) {
      std::string origin = phi::Format("block %d, operator %d", desc.ID(), index++);
      if (op.Type() == "feed") continue;
      if (op.Type() == "fetch") {
        ImportFetch(op);
        continue;
      }
      std::unique_ptr<Block> body;
      if (const auto child = SubBlock(op)) body = ImportBody(*child);
      Node node = Decode(op, origin);
      NoteShapes(op, node);
      node.origin = std::move(origin);
      node.body = std::move(body);
      graph_->Append(levels_.back().block, std::move(node));
    }
  }

  Node Decode(const OpDesc& op, const std::string& origin) {
    try {
      return DecodeOp(op, {std::bind_front(&Importer::ReadInSlot, this),
                           std::bind_front(&Importer::Write, this)});
    } catch (phi::EnforceNotMet& error) {
      error.AddContext(phi::Format("in operator %s (%s)", op.Type(), origin));
      throw;
    }
  }

  // An output has the value that its variable has here, whatever is written to it later.
  void ImportFetch(const OpDesc& op) {
    if (!options_.fetches.empty() || levels_.size() > 1) return;
    fetched_[op.GetAttr("col").As<int>()] = Export(Read(op.Input("X")[0]));
  }

  std::unique_ptr<Block> ImportBody(int id) {
    auto body = std::make_unique<Block>();
    std::vector<std::string> names;
    for (const std::string& name : *written_[id]) {
      if (IsArray(name)) continue;
      Value* initial = Export(Find(name));
      Value* current = Write(name);
      if (initial != nullptr) current->meta.set_dtype(initial->meta.dtype());
      current->meta.set_rank_known(false);  // Each run of the block may change it.
      PADDLE_ENFORCE(current->is_dense() && (initial == nullptr || initial->is_dense()),
                     errors::Unimplemented("block %d writes %s, which is not dense", id, name));
      body->carried.push_back({initial, current, nullptr});
      names.push_back(name);
    }
    levels_.push_back({&program_.Block(id), body.get(), {}});
    ImportOps();
    for (size_t i = 0; i < names.size(); ++i) {
      Carried& carried = body->carried[i];
      carried.result = Export(Read(names[i]));
      PADDLE_ENFORCE(carried.result->is_dense(),
                     errors::Unimplemented("block %d writes %s, which is not dense", id, names[i]));
      // Paddle's exporter starts a variable that has no value yet as a placeholder of any dtype.
      if (!carried.current->is_used())
        carried.current->meta.set_dtype(carried.result->meta.dtype());
    }
    levels_.pop_back();
    return body;
  }

  const ProgramDesc& program_;
  Scope* scope_;
  const ImportOptions& options_;
  Graph* graph_;
  std::vector<std::optional<std::set<std::string>>> written_;  // By block.
  std::deque<Level> levels_;
  std::unordered_map<std::string, int> versions_;
  std::unordered_map<std::string, Value*> shapes_;  // What each XShape stands for.
  std::map<int, Value*> fetched_;                   // By column.
};

}  // namespace

void ImportProgram(const ProgramDesc& program, Scope* scope, const ImportOptions& options,
                   Graph* graph) {
  CheckOperatorsAreKnown(program);
  program.GetFetchTargetNames();  // Throws if a fetch operator is malformed.
  Importer(program, scope, options, graph).Import();
}

}  // namespace skiff::framework
