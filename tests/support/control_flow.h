// For tests that build loops and branches.
#pragma once

#include "tests/support/programs.h"

namespace skiff::testing {

inline DenseTensor Int(int64_t value) { return Tensor<int64_t>({1}, {value}); }

// Appends `for (i = 0; i < count; ++i) body(i)`.
inline void Repeat(TestProgram* p, const std::string& count,
                   const std::function<void(const std::string&)>& body) {
  const auto i = p->Unary("assign", p->Constant(Int(0)));
  const auto more = p->Binary("less_than", i, count);
  p->BeginBlock();
  body(i);
  p->AppendOp({"increment", {{"X", {i}}}, {{"Out", {i}}}});
  p->Assign(p->Binary("less_than", i, count), more);
  p->AppendOp({"while", {{"Condition", {more}}}, {}, {{"sub_block", p->EndBlock()}}});
}

inline void If(TestProgram* p, const std::string& condition, const std::function<void()>& body) {
  p->BeginBlock();
  body();
  p->AppendOp({"conditional_block",
               {{"Cond", {condition}}},
               {},
               {{"sub_block", p->EndBlock()}, {"is_scalar_condition", true}}});
}

inline std::string Declare(TestProgram* p, const std::string& name, framework::VarType type) {
  framework::VarDesc* var = p->mutable_program()->MutableBlock(0)->Var(name);
  var->SetType(type);
  var->SetDataType(DataType::FLOAT32);
  return name;
}

}  // namespace skiff::testing
