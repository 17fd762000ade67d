#include "skiff/operators/common.h"

namespace skiff::operators {
namespace {

class LookupTableOpMaker : public OpProtoAndCheckerMaker {
  void Make() override {
    const bool newest = type() == "lookup_table_v2";
    AddInput("Ids", newest ? "Integers, of any shape [...]." : "Integers, [..., 1].");
    AddInput("W", "The table, [rows, width].");
    AddAttr<int64_t>("padding_idx", "An id that gives zeros; -1 for none.").SetDefault(-1);
    AddOutput("Out", "[..., width], with the LoD of Ids.");
    AddComment("Out[i] = W[Ids[i]].");
    if (newest) {
      SetKernel("embedding");
      AddPirForm("embedding");
    }
  }
};

}  // namespace

REGISTER_OPERATOR(lookup_table, LookupTableOpMaker);
REGISTER_OPERATOR(lookup_table_v2, LookupTableOpMaker);

}  // namespace skiff::operators
