#include "skiff/framework/registry/op_maker.h"

#include <set>
#include "skiff/phi/common/caught_error.h"

namespace skiff::framework {
namespace {

template <typename Def>
void SortByUse(const OpProto& proto, std::list<Def>* defs, std::vector<Def>* used,
               std::vector<Def>* unused) {
  std::set<std::string> names;
  for (Def& def : *defs) {
    PADDLE_ENFORCE(names.insert(def.name).second,
                   errors::AlreadyExists("operator %s declares %s twice", proto.type, def.name));
    (def.unused ? unused : used)->push_back(std::move(def));
  }
}

}  // namespace

void OpProtoAndCheckerMaker::operator()(OpProto* proto) {
  proto_ = proto;
  proto->kernel_name = proto->type;
  try {
    MakeAll();
    SortByUse(*proto, &inputs_, &proto->inputs, &proto->unused_inputs);
    SortByUse(*proto, &attrs_, &proto->attrs, &proto->unused_attrs);
    SortByUse(*proto, &outputs_, &proto->outputs, &proto->unused_outputs);
    proto->pir_forms.assign(pir_forms_.begin(), pir_forms_.end());
    // Each look-up throws for a name that the maker did not declare.
    for (const SlotDef& output : proto->unused_outputs) {
      if (!output.shape_of.empty()) proto->InputIndex(output.shape_of);
    }
    for (const SlotDef& output : proto->outputs) {
      if (!output.view_of.empty()) proto->InputIndex(output.view_of);
      if (!output.overwrites.empty()) proto->InputIndex(output.overwrites);
      if (!output.dropped_if.empty() && IndexByName(proto->unused_attrs, output.dropped_if) < 0) {
        proto->AttrIndex(output.dropped_if);
      }
    }
  } catch (...) {
    PADDLE_THROW(
        phi::CaughtError(phi::Format("in the maker of %s at %s", proto->type, proto->source)));
  }
}

SlotDef& OpProtoAndCheckerMaker::AddInput(std::string_view name, std::string_view comment) {
  return inputs_.emplace_back(SlotDef{std::string(name), std::string(comment)});
}

SlotDef& OpProtoAndCheckerMaker::AddOutput(std::string_view name, std::string_view comment) {
  return outputs_.emplace_back(SlotDef{std::string(name), std::string(comment)});
}

AttrDef* OpProtoAndCheckerMaker::AddAttrDef(std::string_view name, std::string_view comment,
                                            AttrType type, const std::type_info* enum_type) {
  return &attrs_.emplace_back(AttrDef{std::string(name), std::string(comment), type,
                                      type == AttrType::kEnum ? enum_type : nullptr});
}

AttrChecker<phi::DataFormat> OpProtoAndCheckerMaker::AddDataFormatAttr(std::string_view name) {
  constexpr auto kFirst = phi::DataFormat::kChannelsFirst;
  constexpr auto kLast = phi::DataFormat::kChannelsLast;
  return AddAttr<phi::DataFormat>(name, "Whether channels are dimension 1 or the last.")
      .InEnum({{"NCHW", kFirst},
               {"NHWC", kLast},
               {"NCDHW", kFirst},
               {"NDHWC", kLast},
               {"NCL", kFirst},
               {"NLC", kLast},
               {"NCW", kFirst},
               {"NWC", kLast},
               {"NC", kFirst},
               {"AnyLayout", kFirst}})
      .SetDefault(kFirst);
}

void OpProtoAndCheckerMaker::AddComment(std::string_view comment) { proto_->comment = comment; }

void OpProtoAndCheckerMaker::SetKernel(std::string_view name) { proto_->kernel_name = name; }

PirForm& OpProtoAndCheckerMaker::AddPirForm(std::string_view name) {
  return pir_forms_.emplace_back(PirForm{std::string(name)});
}

void OpProtoAndCheckerMaker::SetUpgrade(void (*upgrade)(OpDesc*)) { proto_->upgrade = upgrade; }

void OpProtoAndCheckerMaker::HasSideEffects() { proto_->has_side_effects = true; }

void OpProtoAndCheckerMaker::IsRandom() { proto_->is_random = true; }

void OpProtoAndCheckerMaker::Communicates(Communication kind) {
  proto_->communication = kind;
  HasSideEffects();
}

void OpProtoAndCheckerMaker::HasDataDependentShape() { proto_->has_data_dependent_shape = true; }

void OpProtoAndCheckerMaker::CopiesTo(phi::Place (*destination)(const ExecutionContext&)) {
  proto_->copies_to = destination;
}

void OpProtoAndCheckerMaker::CountsFlops(double (*count)(const OperatorContext&)) {
  proto_->count_flops = count;
}

}  // namespace skiff::framework
