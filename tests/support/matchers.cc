#include <cmath>
#include <cstdio>
#include <random>

#include "hwy/targets.h"
#include "tests/support/op_test.h"

namespace skiff::testing {

using ::testing::AssertionFailure;
using ::testing::AssertionResult;
using ::testing::AssertionSuccess;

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

DenseTensor WithLoD(DenseTensor tensor, const Longs& offsets) {
  tensor.set_lod({offsets});
  return tensor;
}

AssertionResult TensorsMatch(const DenseTensor& got, const DenseTensor& want, double tolerance) {
  if (got.dtype() != want.dtype() || got.dims() != want.dims()) {
    return AssertionFailure() << phi::Format("got %s, wanted %s", got, want);
  }
  if (!want.lod().empty() && got.lod() != want.lod()) {
    return AssertionFailure() << phi::Format("got LoD %s, wanted %s", got.lod(), want.lod());
  }
  double largest = 0;
  for (int64_t i = 0; i < want.numel(); ++i) {
    const double magnitude = std::abs(GetElement(want, i).to<double>());
    if (std::isfinite(magnitude)) largest = std::max(largest, magnitude);
  }
  for (int64_t i = 0; i < want.numel(); ++i) {
    const phi::Scalar a = GetElement(got, i);
    const phi::Scalar b = GetElement(want, i);
    const auto x = a.to<double>();
    const auto y = b.to<double>();
    const bool close = phi::IsFloating(want.dtype()) &&
                       (std::isfinite(y) ? std::abs(x - y) <= tolerance * (std::abs(y) + largest)
                                         : std::isnan(x) && std::isnan(y));
    if (a != b && !close) {
      return AssertionFailure() << phi::Format("element %d of %s is %s, wanted %s", i, want, a, b);
    }
  }
  return AssertionSuccess();
}

AssertionResult Refuses(const std::function<void()>& action, const std::string& pattern) {
  try {
    action();
  } catch (const phi::EnforceNotMet& error) {
    if (::testing::internal::RE::PartialMatch(error.what(), pattern)) return AssertionSuccess();
    return AssertionFailure() << "/" << pattern << "/ is not in: " << error.what();
  }
  return AssertionFailure() << "nothing was thrown; wanted /" << pattern << "/";
}

void ForEachSimdTarget(const std::function<void()>& action) {
  static const std::vector<int64_t> targets = [] {
    std::vector<int64_t> found = hwy::SupportedAndGeneratedTargets();
    std::printf("Vector kernels are tested on:");
    for (int64_t target : found) std::printf(" %s", hwy::TargetName(target));
    std::printf("\n");
    return found;
  }();
  for (int64_t target : targets) {
    SCOPED_TRACE(hwy::TargetName(target));
    hwy::SetSupportedTargetsForTest(target);
    action();
  }
  hwy::SetSupportedTargetsForTest(0);
}

}  // namespace skiff::testing
