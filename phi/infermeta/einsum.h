#pragma once

#include <array>
#include <string>
#include <vector>

#include "skiff/phi/core/ddim.h"

namespace skiff::phi {

// An equation with nothing left implicit. Each dimension has one label: its letter, or a digit if
// `...` stood for it.
class EinsumEquation {
 public:
  // Throws if the text is malformed, or does not fit operands of these dims.
  EinsumEquation(const std::string& text, const std::vector<DDim>& operands);

  const std::string& operand(int index) const { return operands_[index]; }
  const std::string& output() const { return output_; }
  // The size of each label, after broadcasting.
  DDim Dims(const std::string& labels) const;

 private:
  void AddOperand(const std::string& term, const DDim& dims);
  std::string ImplicitOutput() const;

  std::vector<std::string> operands_;
  std::string output_;
  std::string ellipsis_;  // The most that any operand's stands for.
  std::array<int64_t, 'z' + 1> sizes_;
};

}  // namespace skiff::phi
