// Making tensors for a test, and judging its results.

#include <regex.h>

#include <algorithm>
#include <random>

#include "skiff/framework/executor/elements.h"
#include "skiff/framework/testing/fault.h"
#include "skiff/framework/testing/op_test.h"

namespace skiff::testing {
namespace {

// Not std::regex, which takes seconds to compile.
bool Occurs(const std::string& pattern, const char* text) {
  regex_t compiled;
  PADDLE_ENFORCE_EQ(regcomp(&compiled, pattern.c_str(), REG_EXTENDED | REG_NOSUB), 0,
                    phi::errors::InvalidArgument("/%s/ is no regular expression", pattern));
  const bool occurs = regexec(&compiled, text, 0, nullptr, 0) == 0;
  regfree(&compiled);
  return occurs;
}

}  // namespace

DenseTensor Iota(const DDim& dims, double first, double step) {
  DenseTensor tensor(DataType::FLOAT32, dims);
  for (int64_t i = 0; i < tensor.numel(); ++i) {
    tensor.data<float>()[i] = static_cast<float>(first + step * static_cast<double>(i));
  }
  return tensor;
}

DenseTensor Random(const DDim& dims, int seed, float low, float high) {
  DenseTensor tensor(DataType::FLOAT32, dims);
  std::mt19937 engine(seed);
  float* elements = tensor.data<float>();
  // Not uniform_real_distribution, whose values differ between standard libraries.
  for (int64_t i = 0; i < tensor.numel(); ++i) {
    elements[i] = low + (high - low) * static_cast<float>(engine() >> 8) * 0x1p-24F;
  }
  return tensor;
}

DenseTensor Converted(const DenseTensor& tensor, DataType dtype) {
  DenseTensor result(dtype, tensor.dims());
  result.set_lod(tensor.lod());
  if (dtype == tensor.dtype() && tensor.place().is_host()) {
    std::copy_n(tensor.bytes(), tensor.nbytes(), result.bytes());
    return result;
  }
  for (int64_t i = 0; i < tensor.numel(); ++i) SetElement(GetElement(tensor, i), i, &result);
  return result;
}

DenseTensor WithLoD(DenseTensor tensor, const Longs& offsets) {
  tensor.set_lod({offsets});
  return tensor;
}

std::string Mismatch(const DenseTensor& got, const DenseTensor& want, double tolerance) {
  DenseTensor compared = got;
  if (want.lod().empty()) compared.set_lod({});
  return framework::Difference(compared, want, tolerance);
}

std::string MissingRefusal(const std::function<void()>& action, const std::string& pattern) {
  try {
    action();
  } catch (const phi::EnforceNotMet& error) {
    if (Occurs(pattern, error.what())) return "";
    return phi::Format("/%s/ is not in: %s", pattern, error.what());
  }
  return phi::Format("nothing was thrown; wanted /%s/", pattern);
}

}  // namespace skiff::testing
