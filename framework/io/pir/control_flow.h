// PIR's `if` and `while` pass values in and out of their blocks. Paddle 2's operators share
// variables with theirs, so the translation adds assignments, where Paddle 2's Python would.
#pragma once

#include <functional>

#include "skiff/framework/io/pir/value_table.h"

namespace skiff::framework::pir {

class ControlFlowTranslator {
 public:
  // Translates all the operators of a block but its yield.
  using TranslateBlock = std::function<void(const Block&, BlockDesc*)>;

  ControlFlowTranslator(ProgramDesc* program, ValueTable* values, TranslateBlock translate_block)
      : program_(program), values_(values), translate_block_(std::move(translate_block)) {}

  // Two conditional_blocks, and a select_input for each result.
  void TranslateIf(const Op& op, BlockDesc* block);
  // A while, with a variable for the condition and for each value that the loop carries.
  void TranslateWhile(const Op& op, BlockDesc* block);

 private:
  // Fills `body`, and returns the `count` variables that it yields; an absent one is "".
  Names TranslateBody(const Block& source, size_t count, BlockDesc* body);
  std::string NewVariableLike(const std::string& model, const std::string& stem, BlockDesc* block);
  std::string NewScope(const std::string& stem, BlockDesc* block);
  void AssignAtOnce(Names sources, const Names& targets, BlockDesc* block);

  ProgramDesc* program_;
  ValueTable* values_;
  TranslateBlock translate_block_;
};

void AppendAssign(const std::string& source, const std::string& target, BlockDesc* block);

}  // namespace skiff::framework::pir
