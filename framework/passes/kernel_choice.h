#pragma once

#include <string>

#include "skiff/framework/graph/graph.h"

namespace skiff::framework {

// What a node asked for. It is put into words only on demand, which keeps Prepare fast.
struct KernelChoice {
  const Node* node;
  phi::KernelKey asked;
};

// Lines that say which key was asked for and why, which was chosen and why, and what others exist.
std::string Explain(const KernelChoice& choice);

}  // namespace skiff::framework
