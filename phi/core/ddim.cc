#include "skiff/phi/core/ddim.h"

#include <algorithm>

namespace skiff::phi {
namespace {

int CheckedRank(int64_t rank) {
  PADDLE_ENFORCE(rank >= 0 && rank <= DDim::kMaxRank,
                 errors::InvalidArgument("a tensor can have at most %d dimensions, not %d",
                                         DDim::kMaxRank, rank));
  return static_cast<int>(rank);
}

}  // namespace

DDim::DDim(std::span<const int64_t> dims) : rank_(CheckedRank(std::ssize(dims))) {
  std::copy(dims.begin(), dims.end(), begin());
}

DDim DDim::Filled(int64_t rank, int64_t value) {
  DDim dims;
  dims.rank_ = CheckedRank(rank);
  dims.dims_.fill(value);
  return dims;
}

void DDim::Insert(int axis, int64_t dim) {
  rank_ = CheckedRank(rank_ + 1);
  for (int i = rank_ - 1; i > axis; --i) dims_[i] = dims_[i - 1];
  dims_[axis] = dim;
}

void DDim::Append(const DDim& dims) {
  for (int64_t dim : dims) push_back(dim);
}

void DDim::Erase(int axis) {
  std::copy(begin() + axis + 1, end(), begin() + axis);
  --rank_;
}

DDim DDim::Slice(int first, int last) const {
  return DDim(std::span(begin() + first, begin() + last));
}

int64_t DDim::Product(int first, int last) const {
  int64_t product = 1;
  for (int i = first; i < last; ++i) product = MultiplyDims(product, dims_[i]);
  return product;
}

bool DDim::IsKnown() const {
  return std::all_of(begin(), end(), [](int64_t dim) { return dim >= 0; });
}

bool DDim::operator==(const DDim& other) const {
  return std::equal(begin(), end(), other.begin(), other.end());
}

int64_t AddDims(int64_t a, int64_t b) {
  if (a < 0 || b < 0) return kUnknownDim;
  int64_t sum = 0;
  PADDLE_ENFORCE(!__builtin_add_overflow(a, b, &sum),
                 errors::InvalidArgument("the size %d + %d overflows", a, b));
  return sum;
}

int64_t MultiplyDims(int64_t a, int64_t b) {
  if (a == 0 || b == 0) return 0;
  if (a < 0 || b < 0) return kUnknownDim;
  int64_t product = 0;
  PADDLE_ENFORCE(!__builtin_mul_overflow(a, b, &product),
                 errors::InvalidArgument("the size %d x %d overflows", a, b));
  return product;
}

int NormalizeAxis(int64_t axis, int rank) {
  const int axes = std::max(rank, 1);
  PADDLE_ENFORCE(axis >= -axes && axis < axes,
                 errors::InvalidArgument("axis %d is out of range for rank %d", axis, rank));
  return static_cast<int>(axis < 0 ? axis + axes : axis);
}

}  // namespace skiff::phi
