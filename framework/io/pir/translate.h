#pragma once

#include "skiff/framework/io/pir/program.h"
#include "skiff/framework/program/program_desc.h"

namespace skiff::framework::pir {

// The Version() of a translated program. PIR does not say which Paddle 3 wrote it.
inline constexpr int64_t kVersion = 3000000;

// The attribute that marks an operator without a form, whose slots are only a guess.
inline constexpr char kUntranslated[] = "untranslated_pir";

// Restates a PIR program in Paddle 2's operators, by the PirForms of the registry. An operator
// without a form is kept under its name, for Prepare to report. `file_size` bounds the result.
ProgramDesc Translate(const Block& program, size_t file_size);

}  // namespace skiff::framework::pir
