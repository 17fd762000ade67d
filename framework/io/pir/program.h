// Paddle 3's program format, PIR, as its JSON states it: operators on numbered values, each of
// which is defined once.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "skiff/framework/program/attribute.h"
#include "skiff/framework/program/var_desc.h"

namespace skiff::framework::pir {

using ValueId = int64_t;
inline constexpr ValueId kAbsent = 0;

struct TensorType {
  VarType kind = VarType::DENSE_TENSOR;
  phi::DataType dtype = phi::DataType::UNDEFINED;  // Also for one that Skiff lacks.
  phi::DDim dims = {};
};

// A result of an operator, or an argument of a block.
struct Value {
  ValueId id = kAbsent;
  bool is_list = false;
  std::vector<TensorType> types = {};  // One, unless the value is a list or is absent.
};

struct Op;

struct Block {
  std::vector<Value> arguments;
  std::vector<Op> ops;
};

struct Op {
  // With its dialect: "0.combine" is built in, "1.relu" is one of Paddle's operators, "2.yield" is
  // control flow, and "3.name" is custom. A parameter is "p", with the attribute `name`.
  std::string name;
  int position = 0;  // In the file.
  AttributeMap attrs;
  std::vector<ValueId> operands;
  std::vector<Value> results;
  std::vector<Block> blocks;

  // These throw if the file has no such thing.
  const Attribute& Attr(std::string_view key) const;
  ValueId Operand(size_t index) const;
  const Value& Result() const;  // The only one.
};

// Returns the outermost block.
Block Parse(std::string_view json);

}  // namespace skiff::framework::pir
