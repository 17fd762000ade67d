// Decoding of linear-chain conditional random fields.
#include "skiff/operators/common.h"
#include "skiff/operators/flops.h"

namespace skiff::operators {
namespace {

class CrfDecodingOpMaker : public OpProtoAndCheckerMaker {
  void Make() override {
    AddInput("Emission", "Each tag's score: sequences, [rows, tags], or with Length [N, T, tags].");
    AddInput("Transition",
             "[2 + tags, tags]: the scores for starting with a tag, for ending with it, and for "
             "going from a row's tag to a column's.");
    AddInput("Label", "The true tag of each step.").AsDispensable();
    AddInput("Length", "Integers, [N].").AsDispensable();
    AddOutput("ViterbiPath", "int64 [rows, 1] with Emission's LoD, or [N, T] padded with zeros.");
    AddComment(
        "Finds the tags with the highest total score in each sequence. With Label, it gives 1 "
        "where "
        "they are right and 0 elsewhere.");
    CountsFlops([](const OperatorContext& ctx) {
      return ProductFlops(ctx.Input("Emission"), ctx.Input("Transition").dims()[1]);
    });
    AddPirForm("crf_decoding");
  }
};

class ViterbiDecodeOpMaker : public OpProtoAndCheckerMaker {
  void Make() override {
    AddInput("Input", "Each tag's score, [N, T, tags].");
    AddInput("Transition", "[tags, tags]: the score for going from a row's tag to a column's.");
    AddInput("Length", "Integers, [N].");
    AddAttr<bool>("include_bos_eos_tag",
                  "Transition's last row scores the first tag, and the row before it the last.")
        .SetDefault(true);
    AddOutput("Scores", "[N].");
    AddOutput("Path", "int64 [N, the largest Length], padded with zeros.");
    AddComment("Finds the tags with the highest total score in each sequence, and that score.");
    HasDataDependentShape();
    AddPirForm("viterbi_decode");
  }
};

}  // namespace

REGISTER_OPERATOR(crf_decoding, CrfDecodingOpMaker);
REGISTER_OPERATOR(viterbi_decode, ViterbiDecodeOpMaker, EmptyGradOpMaker<OpDesc>);

}  // namespace skiff::operators
