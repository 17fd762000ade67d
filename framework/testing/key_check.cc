#include "skiff/framework/testing/key_check.h"

#include <algorithm>
#include <cmath>

#include "skiff/framework/testing/draft.h"

namespace skiff::testing {
namespace {

using phi::AttrType;

double ToleranceOf(DataType dtype) {
  return dtype == DataType::BFLOAT16 ? 5e-2 : dtype == DataType::FLOAT16 ? 1e-2 : 1e-4;
}

// A kernel for integers would round any other.
bool HasWholeAttributes(const Case& test) {
  return std::ranges::all_of(ProtoOf(test.type).attrs, [&](const framework::AttrDef& def) {
    const AttrType type = def.type;
    if (type != AttrType::kFloat && type != AttrType::kDouble && type != AttrType::kScalar)
      return true;
    const auto given = test.attrs.find(def.name);
    const auto value = (given == test.attrs.end() ? def.default_value : given->second).As<double>();
    return value == std::round(value);
  });
}

// Integers divide and overflow in ways of their own, so they must agree only with results that
// they can hold.
bool CanHold(const Tensors& like, const Tensors& values) {
  return std::ranges::equal(like, values, [](const DenseTensor& got, const DenseTensor& want) {
    return phi::IsFloating(got.dtype()) ||
           Mismatch(Converted(Converted(want, got.dtype()), want.dtype()), want, 0).empty();
  });
}

}  // namespace

std::vector<Target> KeyCheck::Targets(const std::vector<phi::Place>& places) const {
#define SKIFF_LIST_DTYPE(type, tag, name) DataType::tag,
  static constexpr DataType kDtypes[] = {SKIFF_FOR_EACH_DATA_TYPE(SKIFF_LIST_DTYPE)};
#undef SKIFF_LIST_DTYPE
  std::vector<Target> targets;
  for (const Target& key : TargetsOf(test_.type, places)) {
    for (const DataType dtype : kDtypes) {
      const Target target{key.place, key.layout, dtype};
      const bool is_served = key.dtype == dtype || key.dtype == DataType::ALL_DTYPE;
      if (is_served && std::ranges::count(targets, target) == 0) targets.push_back(target);
    }
  }
  return targets;
}

Check KeyCheck::CheckOf(const Target& target) const {
  if (target.place != home_) return Check::kBackends;
  const bool has_row_major =
      std::ranges::count(Targets({home_}), Target{home_, phi::DataLayout::NCHW, target.dtype}) != 0;
  return target.layout == phi::DataLayout::NHWC && has_row_major ? Check::kLayouts : Check::kDtypes;
}

std::optional<GuardedResult> KeyCheck::Run(const Case& test, const Target& target) const {
  try {
    return RunGuarded(CaseProgram(test), target.options(), reach_);
  } catch (const phi::EnforceNotMet& error) {
    if (target.dtype == dtype_ || !MayLackDtype(error)) throw;
    return std::nullopt;
  }
}

// On the very values that `test` has in `dtype`.
std::optional<GuardedResult> KeyCheck::InOtherDtype(const Case& test, const GuardedResult& got,
                                                    DataType dtype) const {
  const auto in = [&](DataType other) -> std::optional<GuardedResult> {
    Case same = Retyped(test_, dtype_, other);
    for (size_t i = 0; i < same.inputs.size(); ++i) {
      DenseTensor& input = same.inputs[i].tensor;
      input = Converted(test.inputs[i].tensor, input.dtype());
    }
    std::optional<GuardedResult> want;
    try {
      want = Run(same, {.place = home_, .dtype = other});
    } catch (const KernelRefusal&) {
      return std::optional<GuardedResult>();  // Rounded values may lie outside its domain.
    }
    return want && CanHold(got.fetches, want->fetches) ? want : std::nullopt;
  };
  std::optional<GuardedResult> want;
  if (phi::IsFloating(dtype) || HasWholeAttributes(test)) want = in(dtype_);
  if (!want && phi::IsInteger(dtype) && dtype != DataType::INT64) want = in(DataType::INT64);
  return want;
}

bool KeyCheck::Compare(const Target& target) const {
  const bool is_own_dtype = target.dtype == dtype_;
  const Case test = is_own_dtype ? test_ : Retyped(test_, dtype_, target.dtype);
  if (is_own_dtype && !own_result_) own_result_ = Run(test, {.place = home_, .dtype = dtype_});
  const std::optional<GuardedResult> got = Run(test, target);
  // Other kernels may draw other numbers.
  if (!got || ProtoOf(test.type).is_random) return false;

  const Check check = CheckOf(target);
  std::optional<GuardedResult> want = is_own_dtype ? own_result_ : std::nullopt;
  if (!want && check != Check::kDtypes) want = Run(test, {.place = home_, .dtype = target.dtype});
  if (!want) want = InOtherDtype(test, *got, target.dtype);
  if (!want) return false;
  for (size_t i = 0; i < got->fetches.size(); ++i) {
    const DenseTensor& output = got->fetches[i];
    const std::string mismatch =
        Mismatch(output, Converted(want->fetches[i], output.dtype()), ToleranceOf(target.dtype));
    PADDLE_ENFORCE(mismatch.empty(),
                   Fault(check, "%s %s from %s is not the %s from %s: %s", OutputNames(test)[i],
                         output, DescribeKernel(*got->kernel), want->fetches[i].dtype(),
                         want->kernel->key(), mismatch));
  }
  return check == Check::kDtypes ? !is_own_dtype
                                 : got->kernel != want->kernel || got->place != want->place;
}

}  // namespace skiff::testing
