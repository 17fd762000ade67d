// Builds a program one operator at a time, and works out each result's dtype and shape as it goes.
//
//   ProgramBuilder builder;
//   const auto x = builder.Data("x", {-1, 13});
//   const auto w = builder.Parameter("w", weights);
//   builder.Fetch(builder.Op("relu", {{"X", {builder.Op("mul", {{"X", {x}}, {"Y", {w}}})}}}));
//   Executor().Run(builder.program(), builder.parameters(), {{"x", input}});
#pragma once

#include <set>
#include <string>
#include <vector>

#include "skiff/framework/io/model.h"

#pragma GCC visibility push(default)
namespace skiff::framework {

// Variables go by their names.
class ProgramBuilder {
 public:
  // The next input. -1 is a size that each run chooses.
  std::string Data(const std::string& name, const phi::DDim& dims,
                   phi::DataType dtype = phi::DataType::FLOAT32);
  std::string Parameter(const std::string& name, phi::DenseTensor value);
  // The next output.
  void Fetch(const std::string& name);

  // Appends an operator with a new variable in each output slot that it needs, and returns the one
  // in the first. Whatever is wrong with the operator is thrown here, and leaves no trace.
  std::string Op(const std::string& type, VariableNameMap inputs, AttributeMap attrs = {});
  // The same for an operator whose outputs the caller names. They may be new or declared already.
  void AppendOp(OpDesc op);

  // Operators go into a new block until EndBlock, whose result is for a `sub_block` attribute.
  void BeginBlock();
  BlockRef EndBlock();

  const VarDesc& Var(const std::string& name) const;
  const ProgramDesc& program() const { return model_.program; }
  ProgramDesc* mutable_program() { return &model_.program; }
  Scope* parameters() { return &model_.parameters; }
  // Ends the building.
  Model TakeModel() { return std::move(model_); }

 private:
  VarDesc* Declare(const std::string& name, phi::DataType dtype, const phi::DDim& dims);

  Model model_;
  int block_ = 0;
  int results_ = 0;
  std::set<std::string> guessed_;  // Variables whose declared rank is only a guess.
};

}  // namespace skiff::framework
#pragma GCC visibility pop
