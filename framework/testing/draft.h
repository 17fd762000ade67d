// The outline of a case, which is easier to change than its tensors are.
#pragma once

#include <vector>

#include "skiff/framework/testing/case_program.h"
#include "skiff/framework/testing/op_check.h"

namespace skiff::testing {

struct Draft {
  struct Input {
    DDim dims;
    DataType dtype = DataType::UNDEFINED;  // If it is not the draft's.
    int constant = -1;                     // If not negative, the value of all its integers.
  };
  // Where floats are drawn from. The later ones are for functions with a smaller domain.
  enum class Range { kBothSigns, kBelowOne, kAboveOne };

  DataType dtype = DataType::FLOAT32;
  std::vector<std::vector<Input>> inputs;  // In the maker's order.
  framework::AttributeMap attrs;
  int list_outputs = 1;  // The tensors in each duplicable output.
  bool has_optional_outputs = true;
  bool has_lod = false;
  Range range = Range::kBothSigns;

  DataType DtypeOf(const Input& input) const {
    return input.dtype == DataType::UNDEFINED ? dtype : input.dtype;
  }
  // The first slot that has an input of rank 1 or more, or -1.
  int FirstSlot() const;
};

// Only what the operator requires, with every input of that shape.
Draft FirstDraft(const CaseRequest& request, DataType dtype, const DDim& dims);
// Undoes any change to what the user has fixed.
void ApplyRequest(const CaseRequest& request, Draft* draft);
// Other values that the maker's declaration allows: a kernel may check nothing more.
std::vector<framework::Attribute> OtherValues(const framework::AttrDef& def,
                                              const framework::Attribute& value);
// With every size `from` of every input replaced.
Draft Resized(Draft draft, int64_t from, int64_t to);
int64_t LargestInput(const Draft& draft);

// Floats are all distinct and well away from 0. Integers of another dtype than the draft's are 0
// or 1, which suits an index, a label or a mask.
Case Realize(const CaseRequest& request, const Draft& draft);
// The same with no elements yet, which is all that InferMeta needs.
Case Outline(const CaseRequest& request, const Draft& draft);
// With each input and attribute of dtype `from` in `to`. Floats become small numbers other than 0
// in an integer dtype.
Case Retyped(Case test, DataType from, DataType to);

// As the flags of `skiff check-op`.
std::string Describe(const Case& test);

}  // namespace skiff::testing
