// The input is a program as protobuf, binary or text. It is read, saved again and converted.
#include <google/protobuf/stubs/logging.h>

#include "tests/fuzz/program_checks.h"

namespace skiff::fuzz {
namespace {

void TryProgram(std::string_view bytes) {
  google::protobuf::SetLogHandler([](auto, const char*, int, const std::string& message) {
    Check(false, "protobuf prints nothing, but it printed: " + message);
  });
  const auto program = UnlessRefused([&] { return framework::ParseProgram(bytes); });
  if (!program) return;
  CheckRoundTrip(*program, framework::ProgramFormat::kBinary);
  CheckRoundTrip(*program, framework::ProgramFormat::kText);
  TryConverting(*program);
}

}  // namespace
}  // namespace skiff::fuzz

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  skiff::fuzz::TryProgram(skiff::fuzz::AsBytes(data, size));
  return 0;
}
