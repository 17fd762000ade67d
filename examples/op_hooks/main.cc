// Builds a program around scaled_add, prints it, shows what Prepare makes of it, and runs it.
#include <cstdio>
#include <exception>

#include "skiff/framework/builder/program_builder.h"
#include "skiff/framework/executor/executor.h"
#include "skiff/framework/io/model.h"

namespace framework = skiff::framework;
namespace phi = skiff::phi;

int main() try {
  framework::ProgramBuilder builder;
  const std::string x = builder.Data("x", {-1}, phi::DataType::FLOAT32);
  const std::string y = builder.Data("y", {-1}, phi::DataType::FLOAT64);
  builder.Fetch(builder.Op("scaled_add", {{"X", {x}}, {"Y", {y}}}, {{"alpha", 0.5F}}));
  std::puts(SerializeProgram(builder.program(), framework::ProgramFormat::kText).c_str());

  const framework::Executor executor;
  const auto prepared = executor.Prepare(builder.program(), builder.parameters(), {x, y});
  for (const framework::StepInfo& step : prepared->Steps()) {
    std::puts(
        phi::Format("%s %s: %s -> %s", step.type, step.key, step.inputs, step.outputs).c_str());
  }

  const framework::FeedMap feeds = {{x, phi::MakeTensor<float>({3}, {1, 2, 3})},
                                    {y, phi::MakeTensor<double>({3}, {10, 20, 30})}};
  const phi::DenseTensor out = framework::Executor::RunPreparedContext(prepared.get(), feeds)[0];
  const std::vector values(out.data<double>(), out.data<double>() + out.numel());
  std::puts(phi::Format("Out is %s: %s", phi::ToString(out), values).c_str());
} catch (const std::exception& error) {
  std::fprintf(stderr, "op_hooks: %s\n", error.what());
  return 1;
}
