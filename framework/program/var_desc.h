#pragma once

#include <string>
#include <utility>

#include "skiff/phi/common/data_type.h"
#include "skiff/phi/core/ddim.h"

#pragma GCC visibility push(default)
namespace skiff::framework {

// The values are those of Paddle's files. Kinds that are not named here keep their number.
enum class VarType : int {
  DENSE_TENSOR = 7,
  SELECTED_ROWS = 8,
  FEED_MINIBATCH = 9,
  FETCH_LIST = 10,
  STEP_SCOPES = 11,
  TENSOR_ARRAY = 13,
  READER = 15,
  RAW = 17,
};

// A variable's declaration. Its sizes are hints, except a weight's; -1 is unknown.
class VarDesc {
 public:
  explicit VarDesc(std::string name) : name_(std::move(name)) {}

  const std::string& Name() const { return name_; }
  VarType GetType() const { return type_; }
  phi::DataType GetDataType() const { return dtype_; }
  const phi::DDim& GetShape() const { return shape_; }
  int GetLoDLevel() const { return lod_level_; }
  bool Persistable() const { return persistable_; }
  bool IsParameter() const { return is_parameter_; }
  bool StopGradient() const { return stop_gradient_; }
  bool NeedCheckFeed() const { return need_check_feed_; }

  void SetType(VarType type) { type_ = type; }
  void SetDataType(phi::DataType dtype) { dtype_ = dtype; }
  void SetShape(const phi::DDim& shape) { shape_ = shape; }
  void SetLoDLevel(int level) { lod_level_ = level; }
  void SetPersistable(bool value) { persistable_ = value; }
  void SetIsParameter(bool value) { is_parameter_ = value; }
  void SetStopGradient(bool value) { stop_gradient_ = value; }
  void SetNeedCheckFeed(bool value) { need_check_feed_ = value; }

 private:
  std::string name_;
  VarType type_ = VarType::DENSE_TENSOR;
  phi::DataType dtype_ = phi::DataType::UNDEFINED;
  phi::DDim shape_;
  int lod_level_ = 0;
  bool persistable_ = false;
  bool is_parameter_ = false;
  bool stop_gradient_ = false;
  bool need_check_feed_ = false;
};

}  // namespace skiff::framework
#pragma GCC visibility pop
