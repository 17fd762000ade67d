#include "skiff/operators/common.h"
#include "skiff/operators/flops.h"

namespace skiff::operators {
namespace {

// Four for the mean and the variance, one to divide, and two for Scale and Bias.
constexpr auto kNormalizationFlops = FlopsForEachOfX<7>;

class NormOpMaker : public OpProtoAndCheckerMaker {
 protected:
  void AddScaleAndBias(const std::string& shape) {
    AddInput("Scale", shape + "; ones if absent.").AsDispensable();
    AddInput("Bias", shape + "; zeros if absent.").AsDispensable();
  }
  void AddEpsilon() {
    AddAttr<float>("epsilon", "Added to the variance.").SetDefault(1e-5F).AtLeast(0);
  }
};

// sync_batch_norm pools the statistics of all ranks in training, so on one rank it is batch_norm.
class BatchNormOpMaker : public NormOpMaker {
  void Make() override {
    AddInput("X", "Of rank 2 or more.");
    AddScaleAndBias("[C]");
    AddInput("Mean", "[C], the running mean.");
    AddInput("Variance", "[C], the running variance.");
    AddAttr<bool>("is_test", "Leaves the running statistics as they are.").SetDefault(false);
    AddAttr<float>("momentum", "The share of the running statistics that an update keeps.")
        .SetDefault(0.9F)
        .FromTensor("MomentumTensor");
    AddEpsilon();
    AddDataFormatAttr("data_layout");
    AddAttr<bool>("use_global_stats", "Uses the running statistics even in training.")
        .SetDefault(false);
    AddAttr<bool>("trainable_statistics", "Uses the batch's statistics even with is_test.")
        .SetDefault(false);
    AddOutput("Y", "Like X.").MayOverwrite("X");
    AddStatistic("MeanOut", "[C], the updated running mean.");
    AddStatistic("VarianceOut", "[C], the updated running variance.");
    AddStatistic("SavedMean", "[C], the mean that was used.");
    AddStatistic("SavedVariance", "[C], 1 / sqrt(variance + epsilon) as it was used.");
    AddOutput("ReserveSpace", "cuDNN's workspace.").AsUnused();
    AddComment(
        "Y = (X - mean[c]) / sqrt(variance[c] + epsilon) * Scale[c] + Bias[c], for each channel c. "
        "The statistics are the running ones with use_global_stats, or with is_test and without "
        "trainable_statistics. Otherwise they are the batch's, and update the running ones.");
    CountsFlops(FlopsForEachOfX<2>);
    SetKernel("batch_norm");
    AddPirForm(type())
        .Operands({"X", "Mean", "Variance", "Scale", "Bias"})
        .Rename("data_format", "data_layout");
  }

  void AddStatistic(const char* name, const char* comment) {
    AddOutput(name, comment).AsDispensable().DroppedIf("is_test");
  }
};

class BatchNormGradOpMaker : public GradOpProtoMaker {
  void Make() override {
    AddForward("X");
    AddForward("Scale");
    AddForward("Bias").ReadsOnlyMeta();
    AddForward("Mean").AsDispensable();
    AddForward("Variance").AsDispensable();
    AddForward("SavedMean");
    AddForward("SavedVariance");
    AddOutputGrad("Y");
    AddInputGrad("X").MayOverwrite("Y@GRAD");
    AddInputGrad("Scale");
    AddInputGrad("Bias");
    CountsFlops(kNormalizationFlops);
    // Paddle names the saved statistics even where nothing has written them.
    SetUpgrade([](OpDesc* op) {
      if (!op->HasAttr("is_test") || !op->GetAttr("is_test").As<bool>()) return;
      op->RemoveInput("SavedMean");
      op->RemoveInput("SavedVariance");
    });
  }
};

// In training, the saved statistics say all. To read the running ones as they were before the
// update would take a copy of them.
class BatchNormGradMaker : public framework::DefaultGradOpMaker {
  void Apply(GradOpPtr<OpDesc> op) const override {
    DefaultGradOpMaker::Apply(op);
    if (GetAttr("is_test").As<bool>()) return;
    op->RemoveInput("Mean");
    op->RemoveInput("Variance");
  }
};

class LayerNormOpMaker : public NormOpMaker {
  void Make() override {
    AddInput("X", "Of rank 1 or more.");
    AddScaleAndBias("One value for each element of a row");
    AddEpsilon();
    AddAttr<int>("begin_norm_axis", "The first dimension of a row.").SetDefault(1);
    AddOutput("Y", "Like X.").MayOverwrite("X");
    AddOutput("Mean", "Each row's; the dimensions before begin_norm_axis.").AsDispensable();
    AddOutput("Variance", "Each row's; like Mean.").AsDispensable();
    AddComment(
        "Y = (X - mean) / sqrt(variance + epsilon) * Scale + Bias, with the statistics of each "
        "row: the dimensions from begin_norm_axis on.");
    CountsFlops(kNormalizationFlops);
    AddPirForm("layer_norm");
  }
};

class GroupNormOpMaker : public NormOpMaker {
  void Make() override {
    AddInput("X", "Of rank 2 or more.");
    AddScaleAndBias("[C]");
    AddEpsilon();
    AddAttr<int>("groups", "Divides C.").AtLeast(1);
    AddDataFormatAttr("data_layout");
    AddOutput("Y", "Like X.").MayOverwrite("X");
    AddOutput("Mean", "[N, groups].").AsDispensable();
    AddOutput("Variance", "[N, groups].").AsDispensable();
    AddComment(
        "Y = (X - mean) / sqrt(variance + epsilon) * Scale[c] + Bias[c], with the statistics of "
        "each group of neighbouring channels in each sample.");
    CountsFlops(kNormalizationFlops);
    AddPirForm("group_norm").Rename("data_format", "data_layout");
  }
};

class InstanceNormOpMaker : public NormOpMaker {
  void Make() override {
    AddInput("X", "[N, C, ...].");
    AddScaleAndBias("[C]");
    AddEpsilon();
    AddOutput("Y", "Like X.").MayOverwrite("X");
    AddOutput("SavedMean", "[N * C].").AsDispensable();
    AddOutput("SavedVariance", "[N * C], 1 / sqrt(variance + epsilon).").AsDispensable();
    AddComment(
        "Y = (X - mean) / sqrt(variance + epsilon) * Scale[c] + Bias[c], with the statistics of "
        "each channel in each sample.");
    CountsFlops(kNormalizationFlops);
    AddPirForm("instance_norm");
  }
};

// Of the operators that normalise each sample by its own statistics, which they save.
class SampleNormGradOpMaker : public GradOpProtoMaker {
  void Make() override {
    AddForward("X");
    AddForward("Scale");
    if (type() == "instance_norm_grad") {
      StandIn("Bias", "Scale");
    } else {
      AddForward("Bias").ReadsOnlyMeta();
    }
    AddForward(forward().outputs[1].name);
    AddForward(forward().outputs[2].name);
    AddOutputGrad("Y");
    AddInputGrad("X").MayOverwrite("Y@GRAD");
    AddInputGrad("Scale");
    AddInputGrad("Bias");
  }
};

}  // namespace

REGISTER_OPERATOR(batch_norm, BatchNormOpMaker, BatchNormGradMaker);
REGISTER_OPERATOR(batch_norm_grad, BatchNormGradOpMaker);
REGISTER_OPERATOR(sync_batch_norm, BatchNormOpMaker, BatchNormGradMaker);
REGISTER_OPERATOR(sync_batch_norm_grad, BatchNormGradOpMaker);
REGISTER_OPERATOR(layer_norm, LayerNormOpMaker);
REGISTER_OPERATOR(group_norm, GroupNormOpMaker);
REGISTER_OPERATOR(instance_norm, InstanceNormOpMaker);
REGISTER_OPERATOR(layer_norm_grad, SampleNormGradOpMaker);
REGISTER_OPERATOR(group_norm_grad, SampleNormGradOpMaker);
REGISTER_OPERATOR(instance_norm_grad, SampleNormGradOpMaker);

}  // namespace skiff::operators
