#pragma once

#include <array>
#include <cstdint>
#include <initializer_list>
#include <span>
#include <vector>

#include "skiff/phi/common/enforce.h"

#pragma GCC visibility push(default)
namespace skiff::phi {

// A size that is not known until the program runs.
inline constexpr int64_t kUnknownDim = -1;

// A tensor's sizes (or strides, or an index), held inline so that kernels can use it freely.
class DDim {
 public:
  using value_type = int64_t;
  static constexpr int kMaxRank = 9;  // Paddle's limit.

  DDim() = default;
  DDim(std::initializer_list<int64_t> dims) : DDim(std::span(dims.begin(), dims.size())) {}
  explicit DDim(std::span<const int64_t> dims);
  static DDim Filled(int64_t rank, int64_t value);

  int size() const { return rank_; }
  bool empty() const { return rank_ == 0; }
  int64_t operator[](int64_t axis) const { return dims_[axis]; }
  int64_t& operator[](int64_t axis) { return dims_[axis]; }
  int64_t back() const { return dims_[rank_ - 1]; }
  int64_t& back() { return dims_[rank_ - 1]; }
  const int64_t* begin() const { return dims_.data(); }
  const int64_t* end() const { return dims_.data() + rank_; }
  int64_t* begin() { return dims_.data(); }
  int64_t* end() { return dims_.data() + rank_; }

  // These throw beyond kMaxRank.
  void push_back(int64_t dim) { Insert(rank_, dim); }
  void Insert(int axis, int64_t dim);
  void Append(const DDim& dims);
  void Erase(int axis);

  // Dimensions [first, last).
  DDim Slice(int first, int last) const;
  // kUnknownDim if one of them is unknown and none is 0. Throws on overflow.
  int64_t Product(int first, int last) const;
  int64_t Product() const { return Product(0, rank_); }
  bool IsKnown() const;
  std::vector<int64_t> ToVector() const { return {begin(), end()}; }

  bool operator==(const DDim& other) const;

 private:
  std::array<int64_t, kMaxRank> dims_{};
  int rank_ = 0;
};

// Arithmetic on sizes that may be unknown. Both throw on overflow.
int64_t AddDims(int64_t a, int64_t b);
int64_t MultiplyDims(int64_t a, int64_t b);

// Turns an axis in [-rank, rank) into one in [0, rank), and refuses any other. As in Paddle, a 0-D
// tensor has the axes 0 and -1.
int NormalizeAxis(int64_t axis, int rank);

constexpr int64_t CeilDiv(int64_t a, int64_t b) { return (a + b - 1) / b; }
constexpr int64_t RoundUp(int64_t a, int64_t b) { return CeilDiv(a, b) * b; }

}  // namespace skiff::phi
#pragma GCC visibility pop
