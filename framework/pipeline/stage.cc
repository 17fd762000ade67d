#include "skiff/framework/pipeline/stage.h"

#include <algorithm>

#include "skiff/framework/pipeline/dataflow.h"

namespace skiff::framework {
namespace {

// The cut is made in the imported graph, where each value is written once. So nothing is renamed,
// passes know as much of a received value as in the whole model, and errors give the same origins.
void KeepOnlyStage(const std::vector<int>& cuts, int index, Graph* graph) {
  const Dataflow flow(graph);
  const auto is_cut = [&](int cut) { return cut >= 0 && cut <= flow.size() && flow.MayCutAt(cut); };
  PADDLE_ENFORCE(
      index + 1 < std::ssize(cuts) && std::ranges::all_of(cuts, is_cut) &&
          std::ranges::is_sorted(cuts) && cuts.back() == flow.size(),
      errors::InvalidArgument("this rank's model of %d operators cannot be cut at %s; every rank "
                              "must be given the same model",
                              flow.size(), cuts));
  const auto is_own = [&](int position) {
    return cuts[index] <= position && position < cuts[index + 1];
  };

  if (index > 0) graph->feeds = flow.CrossingAt(cuts[index]);
  if (index + 2 < std::ssize(cuts)) {
    for (Value* fetch : graph->fetches) --fetch->exports;
    graph->fetches = flow.CrossingAt(cuts[index + 1]);
    for (Value* fetch : graph->fetches) ++fetch->exports;
  }
  std::erase_if(graph->states, [&](const State& state) {
    if (is_own(flow.HomeOf(state))) return false;
    if (state.final != nullptr) --state.final->exports;
    return true;
  });
  // Readers first, so that a constant node is seen after all that might have needed it.
  for (int position = flow.size() - 1; position >= 0; --position) {
    Node* node = flow.nodes()[position];
    const bool stays = flow.IsConstant(position)
                           ? std::ranges::any_of(node->Writes(), &Value::is_used)
                           : is_own(position);
    if (!stays) graph->Erase(node);
  }
}

void SetFeedLayouts(const std::vector<phi::DataLayout>& layouts, Graph* graph) {
  PADDLE_ENFORCE_EQ(
      layouts.size(), graph->feeds.size(),
      errors::InvalidArgument("this stage takes %d values, and is sent %d; every rank "
                              "must be given the same model",
                              graph->feeds.size(), layouts.size()));
  for (size_t i = 0; i < layouts.size(); ++i) graph->feeds[i]->meta.set_layout(layouts[i]);
}

// Making a fetch row-major, and then channels-last again, would cost several times its transfer.
void KeepFetchLayouts(Graph* graph) {
  for (Value*& fetch : graph->fetches) {
    Node* transform = fetch->producer;
    if (transform == nullptr || !transform->is_transform ||
        transform->type() != "transfer_layout") {
      continue;
    }
    Value* row_major = std::exchange(fetch, transform->Input("X"));
    ++fetch->exports;
    --row_major->exports;
    if (!row_major->is_used()) graph->Erase(transform);
  }
}

std::vector<Port> PortsFor(const Values& values) {
  std::vector<Port> ports;
  for (const Value* value : values) ports.push_back({value->name, value->meta.dtype(), nullptr});
  return ports;
}

}  // namespace

Stage::Stage(const ModelOutline& model, const std::vector<int>& cuts, int index,
             const std::vector<phi::DataLayout>& layouts) {
  const bool is_last = index + 2 == std::ssize(cuts);
  const std::shared_ptr<Plan> plan = PrepareGraph(
      [&](Graph* graph) {
        model.Import(graph);
        model_outputs_ = PortsFor(graph->fetches);
        KeepOnlyStage(cuts, index, graph);
        if (index > 0) SetFeedLayouts(layouts, graph);
        feeds_ = PortsFor(graph->feeds);
        fetches_ = PortsFor(graph->fetches);
        LoadWeights(model, graph);
        operators_ = static_cast<int>(graph->main.nodes.size());
      },
      model.config().prepare_options(), is_last ? GraphEdit() : KeepFetchLayouts);
  plan->checks_feeds = index == 0;
  runner_ = std::make_unique<Runner>(plan, &states_, model.config().cpu_math_library_num_threads());
  for (size_t i = 0; i < feeds_.size(); ++i) feeds_[i].tensor = runner_->feed(i);
  for (size_t i = 0; i < fetches_.size(); ++i) fetches_[i].tensor = runner_->fetch(i);
}

std::vector<phi::DataLayout> Stage::fetch_layouts() const {
  std::vector<phi::DataLayout> layouts;
  for (const Value* fetch : runner_->plan().graph.fetches) layouts.push_back(fetch->meta.layout());
  return layouts;
}

void Stage::LoadWeights(const ModelOutline& model, Graph* graph) {
  Values constants = graph->fetches;
  for (const Node& node : graph->main.nodes) {
    for (Value* value : node.Reads()) constants.push_back(value);
  }
  std::erase_if(constants, [](const Value* value) { return !value->is_constant(); });
  std::set<std::string> names;
  for (const Value* constant : constants) names.insert(constant->name);
  for (const State& state : graph->states) {
    if (state.initial != nullptr) names.insert(state.name);
  }

  const Scope weights = model.ReadWeights(names);
  for (Value* constant : constants) constant->constant = weights.GetTensor(constant->name);
  for (const State& state : graph->states) {
    if (state.initial != nullptr) states_.SetTensor(state.name, weights.GetTensor(state.name));
  }
  for (const std::string& name : names) {
    weight_bytes_ += static_cast<int64_t>(weights.GetTensor(name).nbytes());
  }
}

}  // namespace skiff::framework
