// The cost of a program for each of its operators, which must not grow with their number. Tensors
// are tiny, so that nothing else is measured.

#include <benchmark/benchmark.h>
#include <malloc.h>

#include <ctime>

#include "benchmarks/measure.h"
#include "skiff/framework/inference/predictor.h"
#include "skiff/framework/io/model.h"
#include "skiff/framework/program/feed_fetch.h"

namespace skiff::benchmarks {
namespace {

using framework::AttributeMap;
using framework::BlockDesc;
using framework::VariableNameMap;
using Names = std::vector<std::string>;

constexpr int64_t kChannels = 4;

// Unlike ProgramBuilder it infers nothing, which would take longer than all that is measured.
class Sketch {
 public:
  std::string Variable(phi::DataType dtype = phi::DataType::FLOAT32,
                       const phi::DDim& dims = {1, kChannels, -1, -1}) {
    framework::VarDesc* var = main()->Var(phi::Format("v%d", variables_++));
    var->SetDataType(dtype);
    var->SetShape(dims);
    return var->Name();
  }

  std::string Input() {
    std::string name = Variable();
    framework::PrependFeed(name, feeds_++, main());
    return name;
  }

  std::string Weight(const phi::DDim& dims) {
    std::string name = Variable(phi::DataType::FLOAT32, dims);
    main()->Var(name)->SetPersistable(true);
    phi::DenseTensor weight(phi::DataType::FLOAT32, dims);
    std::fill_n(weight.data<float>(), weight.numel(), 0.25F);
    model.parameters.SetTensor(name, weight);
    return name;
  }

  std::string Op(const char* type, VariableNameMap inputs, AttributeMap attrs = {},
                 const char* slot = "Out") {
    std::string out = Variable();
    main()->AppendOp({type, std::move(inputs), {{slot, {out}}}, std::move(attrs)});
    return out;
  }

  std::string BatchNorm(const std::string& x) {
    VariableNameMap inputs = {{"X", {x}}};
    for (const char* slot : {"Scale", "Bias", "Mean", "Variance"}) {
      inputs[slot] = {Weight({kChannels})};
    }
    return Op("batch_norm", inputs, {{"is_test", true}}, "Y");
  }

  void Fetch(const std::string& name) { framework::AppendFetch(name, fetches_++, main()); }
  BlockDesc* main() { return model.program.MutableBlock(0); }

  framework::Model model;

 private:
  int variables_ = 0;
  int feeds_ = 0;
  int fetches_ = 0;
};

// Each adds about `size` operators.
using Shape = void (*)(int64_t size, Sketch* s);

void Chain(int64_t size, Sketch* s) {
  std::string x = s->Input();
  for (int64_t i = 0; i < size; ++i) x = s->Op(i % 2 == 0 ? "tanh" : "abs", {{"X", {x}}});
  s->Fetch(x);
}

void ConvBnRelu(int64_t size, Sketch* s) {
  std::string x = s->Input();
  for (int64_t i = 0; i < size; i += 3) {
    x = s->Op("conv2d", {{"Input", {x}}, {"Filter", {s->Weight({kChannels, kChannels, 1, 1})}}}, {},
              "Output");
    x = s->Op("relu", {{"X", {s->BatchNorm(x)}}});
  }
  s->Fetch(x);
}

// One input has all the readers, all results are alive at once, and two operators read them all.
void Fan(int64_t size, Sketch* s) {
  const std::string x = s->Input();
  Names parts;
  for (int64_t i = 0; i < size; ++i)
    parts.push_back(s->Op(i % 2 == 0 ? "tanh" : "assign", {{"X", {x}}}));
  s->Fetch(s->Op("concat", {{"X", parts}}, {{"axis", 1}}));
  s->Fetch(s->Op("sum", {{"X", parts}}));
}

// Each operator starts a pattern that follows the chain, and none ends in a match.
void ManyWeights(int64_t size, Sketch* s) {
  std::string x = s->Input();
  for (int64_t i = 0; i < size; ++i) {
    x = i < size / 2 ? s->Op("elementwise_mul", {{"X", {x}}, {"Y", {s->Weight({1})}}})
                     : s->BatchNorm(x);
  }
  s->Fetch(x);
}

void OneWeight(int64_t size, Sketch* s) {
  const std::string weight = s->Weight({kChannels, kChannels, 1, 1});
  std::string x = s->Input();
  for (int64_t i = 0; i < size; i += 2) {
    x = s->Op("conv2d", {{"Input", {x}}, {"Filter", {weight}}}, {}, "Output");
    x = s->Op("tanh", {{"X", {x}}});
  }
  s->Fetch(x);
}

void Constants(int64_t size, Sketch* s) {
  std::string constant = s->Weight({1});
  for (int64_t i = 0; i < size; ++i) constant = s->Op("tanh", {{"X", {constant}}});
  s->Fetch(s->Op("elementwise_add", {{"X", {s->Input()}}, {"Y", {constant}}}));
}

void OneVariable(int64_t size, Sketch* s) {
  const std::string x = s->Input();
  for (int64_t i = 0; i < size; ++i) s->main()->AppendOp({"tanh", {{"X", {x}}}, {{"Out", {x}}}});
  s->Fetch(x);
}

void Blocks(int64_t size, Sketch* s) {
  const std::string x = s->Input();
  const std::string yes =
      s->Op("fill_constant", {},
            {{"shape", phi::IntArray{1}}, {"value", 1.0F}, {"dtype", phi::DataType::BOOL}});
  for (int64_t i = 0; i < size; i += 2) {
    BlockDesc* body = s->model.program.AppendBlock(0);
    body->AppendOp({"tanh", {{"X", {x}}}, {{"Out", {x}}}});
    s->main()->AppendOp(
        {"conditional_block",
         {{"Cond", {yes}}},
         {},
         {{"sub_block", framework::BlockRef{body->ID()}}, {"is_scalar_condition", true}}});
  }
  s->Fetch(x);
}

// The size of each result depends on data, and so ends a region.
void Regions(int64_t size, Sketch* s) {
  const std::string x = s->Input();
  Names found;
  for (int64_t i = 0; i < size; ++i) found.push_back(s->Op("where_index", {{"Condition", {x}}}));
  s->Fetch(s->Op("concat", {{"X", found}}, {{"axis", 0}}));
}

void FeedsAndFetches(int64_t size, Sketch* s) {
  for (int64_t i = 0; i < size; i += 3) s->Fetch(s->Op("tanh", {{"X", {s->Input()}}}));
}

template <typename Action>
double CpuSeconds(const Action& action) {
  const std::clock_t start = std::clock();
  action();
  return static_cast<double>(std::clock() - start) / CLOCKS_PER_SEC;
}

double HeapBytes() {
  const struct mallinfo2 heap = mallinfo2();
  return static_cast<double>(heap.uordblks + heap.hblkhd);
}

void FeedAndRun(Predictor* predictor, int64_t width) {
  const phi::DenseTensor input = RandomTensor({1, kChannels, 1, width});
  for (const std::string& name : predictor->GetInputNames()) {
    predictor->GetInputHandle(name)->CopyFrom(input);
  }
  predictor->Run();
}

void Scaling(benchmark::State& state, Shape shape) {
  const auto report = [&](const char* name, double total) {
    state.counters[name] = total / static_cast<double>(state.range(0));
  };
  Config config;
  config.SetCpuMathLibraryNumThreads(1);
  while (state.KeepRunning()) {
    const double heap_before = HeapBytes();
    Sketch sketch;
    shape(state.range(0), &sketch);
    {
      const std::string file =
          framework::SerializeProgram(sketch.model.program, framework::ProgramFormat::kBinary);
      report("parse,us", 1e6 * CpuSeconds([&] { framework::ParseProgram(file); }));
    }
    std::unique_ptr<Predictor> predictor;
    report("prepare,us", 1e6 * CpuSeconds([&] {
                           predictor = std::make_unique<Predictor>(std::move(sketch.model), config);
                         }));
    FeedAndRun(predictor.get(), 2);
    const double with_reshape = CpuSeconds([&] { FeedAndRun(predictor.get(), 1); });
    const double without = CpuSeconds([&] { FeedAndRun(predictor.get(), 1); });
    report("reshape,us", 1e6 * (with_reshape - without));
    report("run,us", 1e6 * without);
    report("memory,KB", (HeapBytes() - heap_before) / 1024);
  }
}

void Sizes(benchmark::internal::Benchmark* each) {
  each->Arg(1000)->Arg(10000)->Arg(100000)->Iterations(1)->Unit(benchmark::kMillisecond);
}

BENCHMARK_CAPTURE(Scaling, chain, Chain)->Apply(Sizes);
BENCHMARK_CAPTURE(Scaling, conv_bn_relu, ConvBnRelu)->Apply(Sizes);
BENCHMARK_CAPTURE(Scaling, fan, Fan)->Apply(Sizes);
BENCHMARK_CAPTURE(Scaling, many_weights, ManyWeights)->Apply(Sizes);
BENCHMARK_CAPTURE(Scaling, one_weight, OneWeight)->Apply(Sizes);
BENCHMARK_CAPTURE(Scaling, constants, Constants)->Apply(Sizes);
BENCHMARK_CAPTURE(Scaling, one_variable, OneVariable)->Apply(Sizes);
BENCHMARK_CAPTURE(Scaling, blocks, Blocks)->Apply(Sizes);
BENCHMARK_CAPTURE(Scaling, regions, Regions)->Apply(Sizes);
BENCHMARK_CAPTURE(Scaling, feeds_and_fetches, FeedsAndFetches)->Apply(Sizes);

}  // namespace
}  // namespace skiff::benchmarks
