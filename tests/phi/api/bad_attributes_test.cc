// An eager call can be given attributes that no program could hold. Every kernel is tried with such
// values, on random tensors: it must refuse what all of its makers refuse, and never crash.

#include <algorithm>

#include "skiff/framework/registry/op_info.h"
#include "skiff/framework/testing/eager_call.h"
#include "skiff/phi/core/kernel_factory.h"
#include "tests/support/dice.h"
#include "tests/support/op_test.h"

namespace skiff::testing {
namespace {

using framework::AttrDef;
using framework::Attribute;
using framework::OpInfoMap;
using framework::OpProto;
using phi::AttrType;

constexpr int kDrawsPerOperator = 40;
enum class AnyEnum : int {};

class ArgumentDice : public Dice {
 public:
  using Dice::Dice;

  Attribute Wild(AttrType type) {
    const Ints numbers = {-100, -2, -1, 0, 0, 1, 1, 2, 3, 5, 100};
    if (type == AttrType::kEnum) return AnyEnum{OneOf(numbers)};
    if (type == AttrType::kDataType) return DataType{OneOf(numbers)};
    if (type == AttrType::kBool) return Below(2) == 0;
    if (type == AttrType::kString) return OneOf<std::string>({"", "ij->j", "->", "?"});
    if (type == AttrType::kStrings) return std::vector<std::string>(Below(3), "?");
    if (type == AttrType::kBools) return std::vector<bool>(Below(3), true);
    if ((type == AttrType::kFloat || type == AttrType::kScalar) && Below(3) == 0) {
      return Attribute(OneOf<float>({NAN, INFINITY, -INFINITY, 0.5})).ConvertTo(type);
    }
    Ints list(framework::IsList(type) ? OneOf<int>({0, 1, 2, 2, 3, 4, 11}) : 1);
    for (int& number : list) number = OneOf(numbers);
    return Attribute(list).ConvertTo(type);
  }

  // Mostly one that the maker accepts, so that a wild one beside it gets as far as it can.
  Attribute Tame(const AttrDef& def) {
    if (!def.default_value.empty()) return def.default_value;
    if (def.type == AttrType::kEnum) return AnyEnum{OneOf(def.enumerators).second};
    if (def.type == AttrType::kDataType) return DataType::FLOAT32;
    if (def.sizes.empty()) return Wild(def.type);
    return Attribute(Ints(OneOf(def.sizes), 2)).ConvertTo(def.type);
  }

  // All sizes are 2, so that shapes often agree.
  phi::api::Tensor Input(int usual_rank, bool is_first) {
    const int rank = is_first || Below(2) == 0 ? usual_rank : Below(3);
    DenseTensor tensor(Below(is_first ? 8 : 4) == 0 ? DataType::INT64 : DataType::FLOAT32,
                       DDim::Filled(rank, 2));
    for (int64_t i = 0; i < tensor.numel(); ++i) SetElement(Below(2), i, &tensor);
    if (rank > 0 && Below(2) == 0) tensor.set_lod({{0, 1, 2}});
    return phi::api::Tensor(tensor);
  }
};

// Stated apart from the code under test: what a file could hold for this attribute.
bool AProgramCouldHold(const AttrDef& def, const Attribute& value) {
  if (!def.default_value.empty() && def.Print(value) == def.Print(def.default_value)) return true;
  try {
    if (def.type == AttrType::kEnum) return def.Print(value).starts_with('"');
    def.Decode(def.type == AttrType::kDataType ? value.As<int>() : value);
    return true;
  } catch (const phi::EnforceNotMet&) {
    return false;
  }
}

bool AnyOperatorCouldHold(const std::string& kernel_name, const std::vector<Attribute>& attrs) {
  return std::ranges::any_of(OpInfoMap::Instance().map(), [&](const auto& entry) {
    const OpProto& proto = entry.second.proto;
    return proto.kernel_name == kernel_name &&
           std::ranges::equal(proto.attrs, attrs, AProgramCouldHold);
  });
}

TEST(EagerCall, RefusesAttributesThatNoProgramCouldHoldAndSurvivesTheRest) {
  ArgumentDice dice(GTEST_FLAG_GET(random_seed));  // 0, unless --gtest_random_seed says otherwise.
  int refused = 0;
  int ran = 0;
  for (const auto& entry : OpInfoMap::Instance().map()) {
    const OpProto& proto = entry.second.proto;
    if (proto.attrs.empty() || phi::KernelFactory::Instance().Kernels(proto.kernel_name).empty()) {
      continue;
    }
    // A receive would wait for a message that nobody sends.
    if (proto.communication == framework::Communication::kReceive) continue;
    for (int draw = 0; draw < kDrawsPerOperator; ++draw) {
      const int rank = dice.OneOf<int>({1, 2, 3, 4, 4, 4, 5});
      EagerSlots inputs(proto.inputs.size());
      for (size_t i = 0; i < inputs.size(); ++i) {
        if (proto.inputs[i].dispensable && dice.Below(3) != 0) continue;
        inputs[i].assign(proto.inputs[i].duplicable ? 2 : 1, dice.Input(rank, i == 0));
      }
      std::vector<Attribute> attrs;
      attrs.reserve(proto.attrs.size());
      for (const AttrDef& def : proto.attrs) attrs.push_back(dice.Tame(def));
      const int wild = dice.Below(attrs.size());
      attrs[wild] = dice.Wild(proto.attrs[wild].type);
      EagerSlots outputs;
      for (const auto& slot : proto.outputs) outputs.emplace_back(slot.duplicable ? 2 : 1);

      const auto call = [&] { CallEagerly(proto, inputs, attrs, &outputs); };
      if (!AnyOperatorCouldHold(proto.kernel_name, attrs)) {
        ASSERT_TRUE(Refuses(call, "attribute|dtype")) << proto.type << phi::Print(attrs);
        ++refused;
        continue;
      }
      try {
        call();
        ++ran;
      } catch (const phi::EnforceNotMet&) {  // NOLINT(bugprone-empty-catch)
                                             // InferMeta or the kernel may still say no.
      }
    }
  }
  EXPECT_GT(refused, 500);
  EXPECT_GT(ran, 1000);
}

}  // namespace
}  // namespace skiff::testing
