// What the bindings of programs share with those that run and train them.
#pragma once

#include "arrays.h"
#include "bindings.h"
#include "gil.h"
#include "skiff/framework/executor/executor.h"
#include "skiff/framework/io/model.h"

namespace skiff::python {

// Python's Program.
using Program = Exclusive<framework::Model>;

inline Program NewProgram(framework::Model model) {
  return Program(std::make_unique<framework::Model>(std::move(model)));
}

// With parameters of its own, since an executor updates them in place.
framework::Model CopyOf(Program& program);

using ArrayWithLoD = std::pair<Array, phi::LoD>;
using Feeds = std::map<std::string, ArrayWithLoD>;
framework::FeedMap ToFeedMap(const Feeds& feeds);

}  // namespace skiff::python
