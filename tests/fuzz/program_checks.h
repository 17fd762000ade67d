// What must hold for any program that a reader accepts.
#pragma once

#include "skiff/framework/io/model.h"
#include "tests/fuzz/fuzz_target.h"

namespace skiff::fuzz {

inline void CheckRoundTrip(const framework::ProgramDesc& program, framework::ProgramFormat format) {
  const std::string saved = framework::SerializeProgram(program, format);
  Check(framework::SerializeProgram(framework::ParseProgram(saved), format) == saved,
        "a saved program reads back the same");
}

// As `skiff convert` does. With no folder to write to, it stops once the program is restated.
inline void TryConverting(const framework::ProgramDesc& program) {
  UnlessRefused([&] {
    framework::SaveModel(program, {}, "");
    return true;
  });
}

}  // namespace skiff::fuzz
