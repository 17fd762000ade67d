#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace skiff::fuzz {

// Changes one value of a PIR program, and leaves it JSON.
class JsonMutator {
 public:
  explicit JsonMutator(std::vector<std::string> op_names) : op_names_(std::move(op_names)) {}

  // New parts may come from `donor`. Returns nothing if either is not JSON.
  std::string Mutate(std::string_view json, std::string_view donor, unsigned seed) const;

 private:
  std::vector<std::string> op_names_;
};

}  // namespace skiff::fuzz
