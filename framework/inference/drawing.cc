#include "skiff/framework/inference/drawing.h"

#include <algorithm>
#include <map>
#include <set>

#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "skiff/framework/executor/plan.h"
#include "skiff/framework/graph/variable_uses.h"
#include "skiff/framework/program/op_variables.h"
#include "skiff/phi/common/printable.h"

namespace skiff::framework {
namespace {

using Names = std::vector<std::string>;

// One line of a label. Whatever a name holds stays text that an SVG file can hold.
std::string Escape(const std::string& text) {
  constexpr size_t kLongest = 200;
  return absl::StrReplaceAll(phi::Printable(text, kLongest),
                             {{"\"", "\\\""}, {"\\", "\\\\"}, {"&", "&amp;"}});
}

// Boxes for operators, in the order in which they run. Each is joined to the latest writers of what
// it reads, and lists what nothing wrote: its weights.
class Drawing {
 public:
  void Input(const std::string& name, const std::string& type) {
    writers_[name] = {Node({name, type}, "shape=ellipse, fillcolor=palegreen")};
  }

  void Output(const std::string& name, const std::string& source) {
    Join(source, Node({name}, "shape=ellipse, fillcolor=lightblue"));
  }

  void Operator(Names lines, const Names& reads, const Names& writes, bool is_inserted) {
    for (const std::string& name : reads) {
      if (!writers_.contains(name)) lines.push_back(name);
    }
    for (const std::string& name : writes) lines.push_back("-> " + name);
    const int node = Node(lines, is_inserted ? "fillcolor=moccasin" : "fillcolor=whitesmoke");
    for (const std::string& name : reads) Join(name, node);
    for (const std::string& name : writes) {
      if (depth_ == 0) writers_[name].clear();  // A block may not run, and so hides no writer.
      writers_[name].push_back(node);
    }
  }

  // Whatever reads `name` from now on may get what was written to `source`.
  void MayHold(const std::string& name, const std::string& source) {
    if (!writers_.contains(source)) return;
    for (int writer : std::vector(writers_[source])) writers_[name].push_back(writer);
  }

  void BeginBlock(const std::string& title) {
    nodes_ += phi::Format("subgraph cluster_%d {\nlabel=\"%s\";\n", count_++, Escape(title));
    ++depth_;
  }
  void EndBlock() {
    nodes_ += "}\n";
    --depth_;
  }

  std::string Text() const {
    std::string text = "digraph program {\nnode [shape=box, style=filled, fontname=Helvetica];\n";
    text += nodes_;
    for (const auto& [from, to] : edges_) text += phi::Format("n%d -> n%d;\n", from, to);
    return text + "}\n";
  }

 private:
  int Node(Names lines, const char* style) {
    constexpr size_t kMostLines = 12;
    if (lines.size() > kMostLines) {
      lines[kMostLines - 1] = phi::Format("and %d more", lines.size() - kMostLines + 1);
      lines.resize(kMostLines);
    }
    std::ranges::transform(lines, lines.begin(), Escape);
    nodes_ += phi::Format("n%d [label=\"%s\", %s];\n", count_, absl::StrJoin(lines, "\\n"), style);
    return count_++;
  }

  void Join(const std::string& name, int reader) {
    if (!writers_.contains(name)) return;
    for (int writer : writers_[name]) edges_.emplace(writer, reader);
  }

  std::string nodes_;
  std::set<std::pair<int, int>> edges_;
  std::map<std::string, std::vector<int>> writers_;
  int count_ = 0;
  int depth_ = 0;
};

void DrawInputs(const ProgramDesc& program, Drawing* drawing) {
  for (const std::string& name : program.GetFeedTargetNames()) {
    const VarDesc* var = program.FindVarRecursive(0, name);
    drawing->Input(name,
                   var != nullptr ? phi::Format("%s%s", var->GetDataType(), var->GetShape()) : "");
  }
}

// `drawn` keeps a malformed file from nesting a block in itself.
void DrawBlock(const ProgramDesc& program, int id, int depth, std::set<int>* drawn,
               Drawing* drawing) {
  PADDLE_ENFORCE(drawn->insert(id).second && depth <= kMaxBlockDepth,
                 errors::InvalidArgument("block %d has more than one owner, or lies too deep", id));
  for (const OpDesc& op : program.Block(id).AllOps()) {
    if (IsFeedOrFetch(op)) continue;
    const bool has_block = op.HasAttr("sub_block");
    const int child = has_block ? op.GetAttr("sub_block").Get<BlockRef>().index : 0;
    if (has_block) drawing->BeginBlock(phi::Format("block %d", child));
    drawing->Operator({op.Type()}, InputNames(op), has_block ? Names() : OutputNames(op), false);
    if (!has_block) continue;
    DrawBlock(program, child, depth + 1, drawn, drawing);
    drawing->EndBlock();
  }
}

Names NamesOf(const Values& values) {
  Names names;
  for (const Value* value : values) names.push_back(value->name);
  return names;
}

void DrawSteps(const Block& block, Drawing* drawing) {
  for (const Node& node : block.nodes) {
    if (!node.body) {
      drawing->Operator({node.type(), ToString(node.kernel->key())}, NamesOf(node.Reads()),
                        NamesOf(node.Writes()), node.is_transform);
      continue;
    }
    for (const auto& [initial, current, result] : node.body->carried) {
      if (initial != nullptr) drawing->MayHold(current->name, initial->name);
    }
    drawing->BeginBlock(node.origin);
    drawing->Operator({node.type()}, NamesOf(node.Reads()), {}, false);
    DrawSteps(*node.body, drawing);
    drawing->EndBlock();
    for (const auto& [initial, current, result] : node.body->carried) {
      drawing->MayHold(current->name, result->name);
    }
  }
}

}  // namespace

std::string DrawProgram(const ProgramDesc& program) {
  Drawing drawing;
  DrawInputs(program, &drawing);
  std::set<int> drawn;
  DrawBlock(program, 0, 0, &drawn, &drawing);
  for (const std::string& name : program.GetFetchTargetNames()) drawing.Output(name, name);
  return drawing.Text();
}

std::string DrawPlan(Model model, const PrepareOptions& options) {
  const auto plan =
      Prepare(model.program, &model.parameters,
              {.feeds = model.program.GetFeedTargetNames(), .fetches = {}, .freeze_weights = true},
              options);
  Drawing drawing;
  DrawInputs(model.program, &drawing);
  DrawSteps(plan->graph.main, &drawing);
  const Names outputs = model.program.GetFetchTargetNames();
  for (size_t i = 0; i < outputs.size(); ++i) {
    drawing.Output(outputs[i], plan->graph.fetches[i]->name);
  }
  return drawing.Text();
}

}  // namespace skiff::framework
