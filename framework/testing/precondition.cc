#include "skiff/framework/testing/precondition.h"

#include <cmath>
#include <map>

#include "skiff/framework/testing/op_test.h"

namespace skiff::testing {
namespace {

std::map<std::pair<std::string, std::string>, Precondition>& Preconditions() {
  static std::map<std::pair<std::string, std::string>, Precondition> preconditions;
  return preconditions;
}

DenseTensor Meeting(Precondition precondition, const DenseTensor& tensor) {
  const bool is_real = phi::IsFloating(tensor.dtype());
  if (precondition == Precondition::kDistinctIndices) {
    return is_real ? tensor
                   : Converted(Iota(tensor.dims(), tensor.numel() - 1, -1), tensor.dtype());
  }
  if (!is_real || tensor.rank() == 0) return tensor;
  DenseTensor shares = Converted(tensor, DataType::FLOAT64);
  for (int64_t start = 0; start < shares.numel(); start += shares.dims().back()) {
    const std::span row(shares.data<double>() + start, shares.dims().back());
    // In whole 256ths, which sum to 1 exactly in every dtype.
    double left = 1;
    for (double& share : row) left -= share = std::floor(std::abs(share) * 64 / row.size()) / 256;
    row.back() += left;
  }
  return Converted(shares, tensor.dtype());
}

}  // namespace

PreconditionRegistrar::PreconditionRegistrar(const char* type, const char* slot,
                                             Precondition precondition) {
  Preconditions()[{type, slot}] = precondition;
}

DenseTensor MeetingPrecondition(const std::string& type, const std::string& slot,
                                const DenseTensor& tensor) {
  const auto found = Preconditions().find({type, slot});
  return found == Preconditions().end() ? tensor : Meeting(found->second, tensor);
}

}  // namespace skiff::testing
