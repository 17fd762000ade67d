#include "skiff/framework/testing/guarded_run.h"

#include <algorithm>

#include "skiff/framework/executor/elements.h"
#include "skiff/framework/executor/plan.h"
#include "skiff/framework/testing/coverage.h"
#include "skiff/framework/testing/fault.h"
#include "skiff/phi/backends/context_pool.h"

#include "skiff/phi/backends/cpu/denormals.h"
#include "skiff/phi/core/selected_rows.h"

namespace skiff::testing {
namespace {

using framework::Node;
using framework::Value;
using Poison = GuardedCall::Poison;
using Promise = GuardedCall::Promise;

// As floats, 0xff is a NaN, which spreads to all that it touches. The others are ordinary numbers,
// which survive a comparison.
constexpr Poison kFirstPoison = {.inputs = std::byte{0xff}, .outputs = std::byte{0x3f}};
constexpr Poison kSecondPoison = {.inputs = std::byte{0x41}, .outputs = std::byte{0xff}};

// A device, or threads of the kernel's own, may sum in any order.
std::string DifferenceIn(const Value* output, const GuardedCall& got, const GuardedCall& want) {
  const DenseTensor a = OnHostOrCopied(got.Output(output));
  const DenseTensor b = OnHostOrCopied(want.Output(output));
  return a.dims() == b.dims() && HaveSameBytes(a, b) ? "" : framework::Difference(a, b, 1e-5);
}

// An element that holds the poison of both calls was written in neither.
void CheckIsWritten(const Node& node, const Value* output, const GuardedCall& first,
                    const GuardedCall& second) {
  const DenseTensor a = OnHostOrCopied(first.Output(output));
  const DenseTensor b = OnHostOrCopied(second.Output(output));
  if (a.dims() != b.dims() || HaveSameBytes(a, b)) return;
  const auto width = static_cast<int64_t>(a.element_size());
  const auto holds = [&](const DenseTensor& tensor, int64_t i, std::byte poison) {
    return std::count(tensor.bytes() + i * width, tensor.bytes() + (i + 1) * width, poison) ==
           width;
  };
  std::vector<int64_t> unwritten;
  for (int64_t i = 0; i < a.numel(); ++i) {
    if (holds(a, i, kFirstPoison.outputs) && holds(b, i, kSecondPoison.outputs))
      unwritten.push_back(i);
  }
  PADDLE_ENFORCE(
      unwritten.empty(),
      Fault(Check::kWritten, "%s leaves %d of the %d elements of %s %s unwritten, the first at %s",
            DescribeKernel(*node.kernel), unwritten.size(), a.numel(), output->name, a,
            framework::IndexAt(a, unwritten[0])));
}

class Interpreter {
 public:
  Interpreter(const framework::Plan& plan, Reach* reach) : plan_(plan), reach_(*reach) {}

  Tensors Run(const framework::FeedMap& feeds) {
    for (const Value* feed : plan_.graph.feeds) *Dense(feed) = feeds.at(feed->name);
    for (const Node& node : plan_.graph.main.nodes) {
      const bool is_guarded = !node.is_transform && PlaceOfWork(node) == node.place &&
                              std::ranges::all_of(node.Writes(), &Value::is_dense);
      is_guarded ? RunGuardedNode(node) : RunPlainNode(node);
      if (node.is_transform) continue;
      NoteTested(node.type());
      reach_.kernels.insert(node.kernel);
    }
    Tensors results;
    for (const Value* fetch : plan_.graph.fetches) {
      results.push_back(fetch->is_dense()
                            ? CopyTo(*Dense(fetch), phi::CPUPlace())
                            : ToDense(*static_cast<phi::SelectedRows*>(Tensor(fetch))));
    }
    return results;
  }

 private:
  phi::MetaTensor* Tensor(const Value* value) {
    if (value->is_constant()) return const_cast<DenseTensor*>(&value->constant);
    std::unique_ptr<phi::MetaTensor>& tensor = tensors_[value];
    if (!tensor) tensor = NewTensorFor(*value);
    return tensor.get();
  }
  DenseTensor* Dense(const Value* value) { return static_cast<DenseTensor*>(Tensor(value)); }

  // A copy runs on the stream of the device at either end.
  static phi::Place PlaceOfWork(const Node& node) {
    if (!node.IsCopy()) return node.place;
    const phi::Place to = node.Writes()[0]->place;
    return to.is_host() ? node.Reads()[0]->place : to;
  }

  // The host's is new each time, so that its scratch is too.
  const phi::DeviceContext& Context(phi::Place place) {
    std::unique_ptr<phi::DeviceContext>& context = contexts_[place];
    if (!context || place.is_host()) context = phi::NewDeviceContext(place);
    context->generator().Seed(kTestSeed);
    return *context;
  }

  void RunPlainNode(const Node& node) {
    const phi::DeviceContext& dev_ctx = Context(PlaceOfWork(node));
    framework::Step step(node, std::bind_front(&Interpreter::Tensor, this));
    step.Reshape(dev_ctx);
    if (step.has_work()) framework::RunToEnd(dev_ctx, [&] { step.Run(dev_ctx); });
    for (const Value* output : node.Writes()) {
      if (output->is_dense() && Dense(output)->numel() == 0) {
        Dense(output)->Reserve(GetAllocator(output->place), 0);
      }
    }
  }

  GuardedCall Call(const Node& node, Poison poison, Promise promise = Promise::kNone) {
    return {node, std::bind_front(&Interpreter::Tensor, this), Context(node.place), poison,
            promise};
  }

  void RunGuardedNode(const Node& node) {
    const GuardedCall first = Call(node, kFirstPoison);
    const GuardedCall second = Call(node, kSecondPoison);
    for (const Value* output : node.Writes()) {
      CheckIsWritten(node, output, first, second);
      const std::string difference = DifferenceIn(output, second, first);
      if (difference.empty()) continue;
      const bool repeats = DifferenceIn(output, Call(node, kFirstPoison), first).empty();
      PADDLE_THROW(Fault(
          Check::kWritten, "%s %s: between two calls, in %s, %s", DescribeKernel(*node.kernel),
          repeats ? "reads memory that it has not written, or beyond an input"
                  : "does not repeat its results, and draws from no seeded generator",
          output->name, difference));
    }
    CheckPromises(node, first);
    for (const Value* output : node.Writes()) *Dense(output) = first.Output(output);
  }

  void CheckPromises(const Node& node, const GuardedCall& plain) {
    const framework::OpProto& proto = node.proto();
    if (std::ranges::any_of(proto.inputs, &framework::SlotDef::meta_only)) {
      CheckPromise(node, plain, Promise::kReadsOnlyMeta, "ReadsOnlyMeta",
                   "without that input's elements");
    }
    if (std::ranges::any_of(proto.outputs, [](auto& slot) { return !slot.overwrites.empty(); })) {
      CheckPromise(node, plain, Promise::kMayOverwrite, "MayOverwrite", "over its input");
    }
    for (size_t i = 0; i < node.outputs.size(); ++i) {
      const framework::SlotDef& slot = proto.outputs[i];
      if (slot.rank >= 0) reach_.promises[node.type()].insert("OfRank");
      const Value* viewed = slot.view_of.empty() ? nullptr : node.Input(slot.view_of);
      if (viewed == nullptr || !viewed->is_dense() || node.outputs[i].empty()) continue;
      const DenseTensor input = OnHostOrCopied(*Dense(viewed));
      const DenseTensor output = OnHostOrCopied(plain.Output(node.outputs[i][0]));
      PADDLE_ENFORCE(input.nbytes() != output.nbytes() || HaveSameBytes(input, output),
                     Fault(Check::kPromises, "%s is AsViewOf(%s), but %s gives it other bytes",
                           slot.name, slot.view_of, DescribeKernel(*node.kernel)));
      reach_.promises[node.type()].insert("AsViewOf");
    }
  }

  void CheckPromise(const Node& node, const GuardedCall& plain, Promise promise, const char* name,
                    const char* how) {
    const GuardedCall relying = Call(node, kFirstPoison, promise);
    for (const Value* output : node.Writes()) {
      const std::string difference = DifferenceIn(output, relying, plain);
      PADDLE_ENFORCE(difference.empty(),
                     Fault(Check::kPromises, "the maker says %s, but %s goes wrong %s: in %s, %s",
                           name, DescribeKernel(*node.kernel), how, output->name, difference));
    }
    if (relying.relied_on_promise()) reach_.promises[node.type()].insert(name);
  }

  const framework::Plan& plan_;
  Reach& reach_;

  std::map<const Value*, std::unique_ptr<phi::MetaTensor>> tensors_;
  std::map<phi::Place, std::unique_ptr<phi::DeviceContext>> contexts_;
};

}  // namespace

GuardedResult RunGuarded(const CaseProgram& program, const framework::PrepareOptions& options,
                         Reach* reach) {
  framework::Scope no_weights;
  const auto plan = framework::Prepare(program.program, &no_weights,
                                       {.feeds = program.program.GetFeedTargetNames(),
                                        .fetches = program.fetches,
                                        .may_fetch_selected_rows = true},
                                       options);
  const phi::ScopedFlushDenormals flush;
  Reach ignored;
  GuardedResult result{Interpreter(*plan, reach ? reach : &ignored).Run(program.feeds)};
  const auto& nodes = plan->graph.main.nodes;
  if (const auto own = std::ranges::find(nodes, false, &Node::is_transform); own != nodes.end()) {
    result.kernel = own->kernel;
    result.place = own->place;
  }
  return result;
}

}  // namespace skiff::testing
