#include <cstdlib>

#include "skiff/framework/io/model.h"
#include "tools/model_flags.h"

namespace skiff::tools {
namespace {

constexpr Flag kOutputDir = {"output-dir", "DIR",
                             "Write DIR/model.pdmodel and DIR/model.pdiparams. Required."};
constexpr Flag kText = {
    "text", nullptr, "Write the program as protobuf text, which Skiff reads and Paddle does not."};

int Convert(const Arguments& arguments) {
  using framework::ProgramFormat;
  const std::string& folder = arguments.Value(kOutputDir);
  const framework::Model model = LoadWithinLimits(arguments.operand, arguments);
  framework::SaveModel(model.program, model.parameters, folder,
                       arguments.Has(kText) ? ProgramFormat::kText : ProgramFormat::kBinary);
  PrintLine("Wrote the model to %s", folder);
  return EXIT_SUCCESS;
}

const CommandRegistrar kRegistrar({
    .name = "convert",
    .operand = "MODEL",
    .summary = "Rewrite a model of any format, Paddle 3's too, as files that Paddle 2.6 runs.",
    .example = "ocr_det --output-dir ocr_det_paddle2",
    .flags = {kOutputDir, kText, kMemoryLimit, kTimeLimit},
    .run = Convert,
});

}  // namespace
}  // namespace skiff::tools
