// The input is an .npy file. It is read as it is, and as each dtype that it could be converted to.
#include "skiff/framework/io/npy.h"
#include "tests/fuzz/fuzz_target.h"

namespace skiff::fuzz {
namespace {

using phi::DataType;

void CheckRoundTrip(const phi::DenseTensor& tensor) {
  const std::string saved = framework::SerializeNpy(tensor);
  Check(framework::SerializeNpy(framework::ParseNpy(saved, tensor.dtype())) == saved,
        "a saved array reads back the same");
  // UBSan checks that a bool is 0 or 1.
  if (tensor.numel() > 0) phi::GetElement(tensor, tensor.numel() - 1);
}

void TryArray(std::string_view bytes) {
  for (DataType wanted :
       {DataType::UNDEFINED, DataType::FLOAT32, DataType::INT64, DataType::INT8, DataType::UINT8}) {
    const auto tensor = UnlessRefused([&] { return framework::ParseNpy(bytes, wanted); });
    if (tensor) CheckRoundTrip(*tensor);
  }
}

}  // namespace
}  // namespace skiff::fuzz

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  skiff::fuzz::TryArray(skiff::fuzz::AsBytes(data, size));
  return 0;
}
