// What is known of a tensor without its elements: all that InferMeta reads and writes.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "skiff/phi/common/data_type.h"
#include "skiff/phi/common/layout.h"
#include "skiff/phi/core/ddim.h"

#pragma GCC visibility push(default)
namespace skiff::phi {

// For each level, the offsets at which sequences start, and then the end of the last. The last
// level counts rows of dimension 0; any other counts sequences of the next level.
using LoD = std::vector<std::vector<int64_t>>;

// Throws unless `lod` is empty or divides exactly `rows` rows.
void CheckLoD(const LoD& lod, int64_t rows);

enum class TensorType : uint8_t { kAny, kDense, kSelectedRows, kTensorArray };
std::string ToString(TensorType type);

// The base of DenseTensor, SelectedRows and TensorArray. On its own it stands for one of them
// before the program runs, when sizes may be kUnknownDim and there is no LoD.
class MetaTensor {
 public:
  static constexpr TensorType kType = TensorType::kAny;

  explicit MetaTensor(TensorType type = TensorType::kDense) : type_(type) {}
  MetaTensor(DataType dtype, const DDim& dims) : dtype_(dtype) { set_dims(dims); }
  MetaTensor(const MetaTensor&) = default;
  MetaTensor(MetaTensor&&) = default;
  MetaTensor& operator=(const MetaTensor&) = default;
  MetaTensor& operator=(MetaTensor&&) = default;
  virtual ~MetaTensor() = default;

  TensorType type() const { return type_; }
  DataType dtype() const { return dtype_; }
  const DDim& dims() const { return dims_; }
  int rank() const { return dims_.size(); }
  int64_t numel() const { return numel_; }
  DataLayout layout() const { return layout_; }
  const LoD& lod() const { return lod_; }
  // False, before the program runs, where even the number of dimensions is only a guess.
  bool rank_known() const { return rank_known_; }

  void set_dtype(DataType dtype) { dtype_ = dtype; }
  void set_dims(const DDim& dims);
  // Set from the kernel's key; InferMeta leaves it alone.
  void set_layout(DataLayout layout) { layout_ = layout; }
  void set_lod(LoD lod) { lod_ = std::move(lod); }
  void set_rank_known(bool known) { rank_known_ = known; }

  void share_lod(const MetaTensor& other) { lod_ = other.lod_; }
  // Takes the dtype, dims and LoD.
  void share_meta(const MetaTensor& other);

 private:
  DDim dims_;
  int64_t numel_ = 1;
  LoD lod_;
  DataType dtype_ = DataType::UNDEFINED;
  TensorType type_ = TensorType::kDense;
  DataLayout layout_ = DataLayout::NCHW;
  bool rank_known_ = true;
};

// "float32[1, 3, -1]".
std::string ToString(const MetaTensor& tensor);

// An InferMeta function may take this as its last parameter.
struct MetaConfig {
  bool is_runtime = true;  // False while sizes may be unknown.
};

// The tensors of a duplicable slot.
template <typename T>
class TensorSpan {
 public:
  using element_type = T;

  struct Iterator {
    MetaTensor* const* position;
    T* operator*() const { return static_cast<T*>(*position); }
    void operator++() { ++position; }
    bool operator==(const Iterator&) const = default;
  };

  explicit TensorSpan(std::span<MetaTensor* const> tensors) : tensors_(tensors) {}

  int size() const { return static_cast<int>(tensors_.size()); }
  bool empty() const { return tensors_.empty(); }
  T* operator[](int64_t i) const { return static_cast<T*>(tensors_[i]); }
  Iterator begin() const { return {tensors_.data()}; }
  Iterator end() const { return {tensors_.data() + tensors_.size()}; }

 private:
  std::span<MetaTensor* const> tensors_;
};

using MetaTensorList = TensorSpan<const MetaTensor>;
using MutableMetaTensorList = TensorSpan<MetaTensor>;

}  // namespace skiff::phi
#pragma GCC visibility pop
