// Operators between processes. Those that Paddle 2.6 calls c_* or *_v2 have capital slots, and
// share the kernels of their newer names.

#include "skiff/operators/common.h"
#include "skiff/phi/core/ddim.h"
#include "skiff/phi/distributed/comm_context.h"

namespace skiff::operators {
namespace {

using framework::Communication;
using phi::ReduceType;

class CommOpMaker : public OpProtoAndCheckerMaker {
 protected:
  bool IsOld() const { return type().starts_with("c_") || type().ends_with("_v2"); }
  void AddX(std::string_view comment) { AddInput(IsOld() ? "X" : "x", comment); }
  void AddOut(std::string_view comment) { AddOutput(IsOld() ? "Out" : "out", comment); }

  // Call it before any other attribute is added.
  framework::PirForm& Declare(Communication kind, std::string_view kernel) {
    Communicates(kind);
    SetKernel(kernel);
    AddAttr<int>("ring_id", "Names the group. 0 is the whole job.").SetDefault(0);
    if (IsOld()) {
      AddAttr<bool>("use_calc_stream", "Ignored: data decides the order.")
          .SetDefault(false)
          .AsUnused();
    }
    return AddPirForm(type());
  }

  void AddRankAttr(std::string_view name) {
    AddAttr<int>(name, "A rank in the group.").SetDefault(0);
  }

  // An old operator has it in its name, after the last underscore.
  void AddReduceType() {
    auto attribute =
        AddAttr<int>("reduce_type", "0 sum, 1 max, 2 min, 3 product, 4 average, 5 any, 6 all.");
    int named = 0;
    while (IsOld() && !type().ends_with(ToString(static_cast<ReduceType>(named)))) ++named;
    attribute.SetDefault(named).AtLeast(named).AtMost(IsOld() ? named
                                                              : static_cast<int>(ReduceType::kAll));
  }
};

class SendOpMaker : public CommOpMaker {
  void Make() override {
    AddX("A tensor of any dtype, on any place.");
    Declare(Communication::kSend, "p_send");
    AddRankAttr("peer");
    AddAttr<bool>("dynamic_shape", "Its dims and LoD are sent too.").SetDefault(false);
    AddComment("Sends a tensor to another rank.");
  }
};

class ReceiveOpMaker : public CommOpMaker {
  void Make() override {
    Declare(Communication::kReceive, "p_recv");
    AddRankAttr("peer");
    AddAttr<DataType>("dtype", "Of the message.").SetDefault(DataType::FLOAT32);
    AddAttr<IntArray>("out_shape", "Ignored with dynamic_shape.").SetDefault({});
    AddAttr<bool>("dynamic_shape", "The sender gives the dims and LoD.").SetDefault(false);
    AddAttr<int>("out_rank",
                 "Skiff's own. With dynamic_shape, the number of dims that the message must have, "
                 "which lets passes fuse what reads it. -1 for any.")
        .SetDefault(-1)
        .AtLeast(-1)
        .AtMost(phi::DDim::kMaxRank);
    AddOut("The message.");
    AddComment("Receives a tensor from another rank.");
    HasDataDependentShape();
  }
};

class SendArrayOpMaker : public CommOpMaker {
  void Make() override {
    AddX("An array.");
    Declare(Communication::kSend, "p_send_array");
    AddRankAttr("peer");
    AddAttr<bool>("dynamic_shape", "Ignored: shapes are always sent.").SetDefault(false).AsUnused();
    AddOutput("out", "Never written.").AsDispensable().AsUnused();
    AddComment("Sends an array, with its length and shapes, to another rank.");
  }
};

class ReceiveArrayOpMaker : public CommOpMaker {
  void Make() override {
    Declare(Communication::kReceive, "p_recv_array");
    AddRankAttr("peer");
    AddAttr<DataType>("dtype", "Of its elements.").SetDefault(DataType::FLOAT32);
    AddAttr<IntArray>("out_shape", "Ignored: shapes are always sent.").SetDefault({}).AsUnused();
    AddOut("The array.");
    AddComment("Receives an array from another rank.");
  }
};

class ReceiveArrayVarTypeInference : public framework::VarTypeInference {
  void operator()(framework::InferVarTypeContext* ctx) const override {
    ctx->SetOutputType("out", phi::TensorType::kTensorArray);
  }
};

class AllReduceOpMaker : public CommOpMaker {
  void Make() override {
    AddX("This rank's part.");
    Declare(Communication::kCollective, "all_reduce");
    AddReduceType();
    AddOut("The reduction.");
    AddComment("Reduces a tensor over the group, and gives every rank the result.");
  }
};

class AllReduceIfOpMaker : public CommOpMaker {
  void Make() override {
    AddX("This rank's part.");
    AddInput("Cond", "One bool. If it is false, Out is X and no rank is waited for.")
        .AsDispensable();
    Declare(Communication::kCollective, "c_allreduce_sum").Operands({"X"});
    AddAttr<bool>("use_model_parallel", "Ignored.").SetDefault(false).AsUnused();
    AddOut("The sum.");
    AddComment("Adds a tensor up over the group, and gives every rank the result.");
  }
};

class ReduceOpMaker : public CommOpMaker {
  void Make() override {
    AddX("This rank's part.");
    Declare(Communication::kCollective, "reduce");
    AddRankAttr("root_id");
    AddReduceType();
    AddOut("The reduction on the root, and the input on any other rank.");
    AddComment("Reduces a tensor over the group, and gives one rank the result.");
  }
};

class BroadcastOpMaker : public CommOpMaker {
  void Make() override {
    AddX("On every rank but the root, only its dtype and dims matter.");
    Declare(Communication::kCollective, "broadcast");
    AddRankAttr("root");
    AddOut("The root's input.");
    AddComment("Gives every rank the tensor of one.");
  }
};

class AllGatherOpMaker : public CommOpMaker {
  void Make() override {
    AddX("This rank's part.");
    Declare(Communication::kCollective, "all_gather");
    AddAttr<int>("nranks", "The group's size.").AtLeast(1);
    AddOut("All parts, joined along dim 0 in rank order.");
    AddComment("Gives every rank the tensors of all.");
  }
};

class ReduceScatterOpMaker : public CommOpMaker {
  void Make() override {
    AddX("This rank's part. nranks divides its dim 0.");
    Declare(Communication::kCollective, "reduce_scatter");
    AddAttr<int>("nranks", "The group's size.").SetDefault(1).AtLeast(1);
    AddOut("On rank r, block r of the sum.");
    AddComment("Adds a tensor up over the group, and gives each rank one block of the result.");
  }
};

class AllToAllOpMaker : public CommOpMaker {
  void Make() override {
    AddX("A block for each rank, along dim 0.");
    Declare(Communication::kCollective, "all_to_all");
    AddOut("A block from each rank.");
    AddComment("Block j of rank i becomes block i of rank j.");
  }
};

}  // namespace

REGISTER_OPERATOR(p_send, SendOpMaker);
REGISTER_OPERATOR(send_v2, SendOpMaker);
REGISTER_OPERATOR(p_recv, ReceiveOpMaker);
REGISTER_OPERATOR(recv_v2, ReceiveOpMaker);
REGISTER_OPERATOR(p_send_array, SendArrayOpMaker);
REGISTER_OPERATOR(p_recv_array, ReceiveArrayOpMaker, ReceiveArrayVarTypeInference);

REGISTER_OPERATOR(all_reduce, AllReduceOpMaker);
REGISTER_OPERATOR(c_allreduce_sum, AllReduceIfOpMaker);
REGISTER_OPERATOR(c_allreduce_max, AllReduceOpMaker);
REGISTER_OPERATOR(c_allreduce_min, AllReduceOpMaker);
REGISTER_OPERATOR(c_allreduce_prod, AllReduceOpMaker);
REGISTER_OPERATOR(reduce, ReduceOpMaker);
REGISTER_OPERATOR(c_reduce_sum, ReduceOpMaker);
REGISTER_OPERATOR(c_reduce_max, ReduceOpMaker);
REGISTER_OPERATOR(c_reduce_min, ReduceOpMaker);
REGISTER_OPERATOR(c_reduce_prod, ReduceOpMaker);
REGISTER_OPERATOR(broadcast, BroadcastOpMaker);
REGISTER_OPERATOR(c_broadcast, BroadcastOpMaker);
REGISTER_OPERATOR(all_gather, AllGatherOpMaker);
REGISTER_OPERATOR(c_allgather, AllGatherOpMaker);
REGISTER_OPERATOR(reduce_scatter, ReduceScatterOpMaker);
REGISTER_OPERATOR(c_reducescatter, ReduceScatterOpMaker);
REGISTER_OPERATOR(all_to_all, AllToAllOpMaker);

}  // namespace skiff::operators
