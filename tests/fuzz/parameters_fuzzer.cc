// The input declares a few parameters, and goes on with their combined file. One byte counts them,
// and each takes three: its dtype, its rank, and the size of its first dimension or -1.
#include "skiff/framework/io/model_parts.h"
#include "tests/fuzz/fuzz_target.h"

namespace skiff::fuzz {
namespace {

int TakeByte(std::string_view* bytes) {
  if (bytes->empty()) return 0;
  const auto byte = static_cast<uint8_t>(bytes->front());
  bytes->remove_prefix(1);
  return byte;
}

framework::ProgramDesc TakeDeclarations(std::string_view* bytes) {
  framework::ProgramDesc program;
  for (int index = 0, count = TakeByte(bytes) % 4; index < count; ++index) {
    framework::VarDesc* var = program.MutableBlock(0)->Var(std::to_string(index));
    var->SetPersistable(true);
    var->SetDataType(phi::DataTypeFromCode(TakeByte(bytes)));
    phi::DDim dims = phi::DDim::Filled(TakeByte(bytes), phi::kUnknownDim);
    const int rows = TakeByte(bytes);
    if (!dims.empty() && rows != UINT8_MAX) dims[0] = rows;
    var->SetShape(dims);
  }
  return program;
}

void CheckWeight(const phi::DenseTensor& weight, const framework::VarDesc& var) {
  Check(weight.dtype() == var.GetDataType() && weight.dims().IsKnown(),
        "a weight has its declared dtype, and known sizes");
  if (!weight.lod().empty()) {
    Check(weight.rank() > 0 && weight.lod().back().back() == weight.dims()[0],
          "a weight's LoD divides its rows");
  }
  // The sanitizers check that the elements are there, and that a bool is 0 or 1.
  for (int64_t i = 0; i < std::min<int64_t>(weight.numel(), 16); ++i) {
    phi::GetElement(weight, weight.numel() - 1 - i);
  }
}

void TryParameters(std::string_view bytes) {
  const auto program = UnlessRefused([&] { return TakeDeclarations(&bytes); });
  if (!program) return;
  const auto load = [&](bool elements) {
    const auto wanted = [&](const std::string&, const phi::MetaTensor&) { return elements; };
    return UnlessRefused(
        [&] { return framework::LoadParametersFromBuffer(*program, bytes, wanted); });
  };
  const auto weights = load(true);
  Check(weights.has_value() == load(false).has_value(), "skipping elements accepts the same files");
  if (!weights) return;
  for (const auto& [name, var] : program->Block(0).AllVars()) {
    CheckWeight(weights->GetTensor(name), var);
  }
}

}  // namespace
}  // namespace skiff::fuzz

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  skiff::fuzz::TryParameters(skiff::fuzz::AsBytes(data, size));
  return 0;
}
