#include "skiff/phi/api/signature.h"

#include <algorithm>

#include "skiff/phi/core/kernel_factory.h"

namespace skiff::phi::api {
namespace {

using Role = Parameter::Role;

DeclarationSource declaration_source = nullptr;

// What literals need: 2 for an int64 or a float, 0.5 for a float, "SAME" for an enum.
bool Converts(AttrType from, AttrType to) {
  using enum AttrType;
  if (to == kScalar) return from >= kBool && from <= kDouble;
  if (to == kFloat || to == kDouble) return from == kInt || from == kFloat || from == kDouble;
  return (from == kInt && to == kLong) || (from == kInts && to == kLongs) ||
         (from == kString && to == kEnum);
}

bool Same(const Parameter& a, const Parameter& b) {
  return a.role == b.role && a.list == b.list && a.attribute == b.attribute &&
         (a.exact_type == nullptr || *a.exact_type == *b.exact_type);
}

Scalar ReadNumber(AttrType type, const void* value) {
  if (type == AttrType::kBool) return *static_cast<const bool*>(value);
  if (type == AttrType::kInt) return *static_cast<const int*>(value);
  if (type == AttrType::kLong) return *static_cast<const int64_t*>(value);
  if (type == AttrType::kFloat) return *static_cast<const float*>(value);
  return *static_cast<const double*>(value);
}

// The function that has a kernel's usual parameters.
const Function& WithAttributes(const Kernel& kernel) {
  return kernel.planner() ? kernel.planner() : kernel.function();
}

}  // namespace

void SetDeclarationSource(DeclarationSource source) { declaration_source = source; }

Signature::Signature(std::string_view name, std::span<const Parameter> given, bool has_outputs)
    : name_(name),
      kernels_(KernelFactory::Instance().Kernels(name)),
      infer_meta_(KernelFactory::Instance().FindInferMeta(name)),
      given_(given.begin(), given.end()) {
  if (declaration_source != nullptr) declarations_ = declaration_source(name_);
  PADDLE_ENFORCE(!kernels_.empty(), errors::NotFound("there is no kernel %s", name));
  const Function& first = WithAttributes(*kernels_.front());
  PADDLE_ENFORCE(infer_meta_ != nullptr || !declarations_.empty(),
                 errors::NotFound("kernel %s at %s has no InferMeta", name, first.source()));
  if (declarations_.empty()) declarations_.push_back(std::make_unique<Declaration>());

  taken_.assign(first.parameters().begin(), first.parameters().end());
  PADDLE_ENFORCE(
      std::ranges::is_sorted(taken_, {}, &Parameter::role) && First(Role::kPlan) == taken_.size(),
      errors::InvalidArgument("kernel %s at %s must take inputs, then attributes, then outputs",
                              name, first.source()));
  const size_t count = has_outputs ? taken_.size() : First(Role::kOutput);
  Compare(given, std::span(taken_).first(count), /*may_convert=*/true, "kernel", first.source());
  for (const Kernel* kernel : kernels_) Check(*kernel);
  if (infer_meta_ != nullptr) CheckInferMeta();
}

size_t Signature::First(Role role) const {
  return std::ranges::lower_bound(taken_, role, {}, &Parameter::role) - taken_.begin();
}

std::string Signature::Describe(size_t argument) const {
  const std::string name = declarations_.front()->NameOf(argument);
  return name.empty() ? Format("argument %d", argument)
                      : Format("argument %d (%s)", argument, name);
}

void Signature::Compare(std::span<const Parameter> given, std::span<const Parameter> taken,
                        bool may_convert, const char* kind, const char* source) const {
  const auto fits = [&](const Parameter& ours, const Parameter& theirs) {
    return Same(ours, theirs) || (may_convert && Converts(ours.attribute, theirs.attribute));
  };
  const auto [ours, theirs] = std::ranges::mismatch(given, taken, fits);
  if (ours == given.end() && theirs == taken.end()) return;
  const bool both = ours != given.end() && theirs != taken.end();
  const bool other_enum =
      both && ours->attribute == AttrType::kEnum && theirs->attribute == AttrType::kEnum;
  PADDLE_THROW(errors::InvalidArgument(
      "%s of %s is %s, but the %s at %s takes %s there", Describe(ours - given.begin()), name_,
      ours != given.end() ? ToString(*ours) : "missing", kind, source,
      other_enum              ? "another enum"
      : theirs != taken.end() ? ToString(*theirs)
                              : "nothing"));
}

void Signature::Check(const Kernel& kernel) const {
  const char* source = kernel.function().source();
  const auto attributes = taken_.begin() + std::ptrdiff_t(First(Role::kAttribute));
  const auto outputs = taken_.begin() + std::ptrdiff_t(First(Role::kOutput));
  Compare(taken_, WithAttributes(kernel).parameters(), false, "kernel", source);
  if (kernel.planner()) {
    std::vector<Parameter> planned(taken_.begin(), attributes);
    planned.push_back({.role = Role::kPlan, .exact_type = kernel.planner().result_type()});
    planned.insert(planned.end(), outputs, taken_.end());
    Compare(planned, kernel.function().parameters(), false, "kernel", source);
  }
  for (size_t i = 0; i < kernel.inputs().size(); ++i) {
    const TensorArgDef& input = kernel.inputs()[i];
    if (!input.packer) continue;
    const std::ptrdiff_t wanted = std::ssize(input.packer.parameters()) - (taken_[i].list ? 3 : 2);
    std::vector<Parameter> packing = {{Role::kInput}};
    packing.insert(packing.end(), attributes,
                   attributes + std::clamp<std::ptrdiff_t>(wanted, 0, outputs - attributes));
    if (taken_[i].list) packing.push_back({.role = Role::kAttribute, .attribute = AttrType::kInt});
    packing.push_back({Role::kOutput});
    Compare(packing, input.packer.parameters(), false, "packer", source);
  }
}

void Signature::CheckInferMeta() {
  std::span<const Parameter> taken = infer_meta_->parameters();
  if (!taken.empty() && taken.back().role == Role::kConfig) taken = taken.first(taken.size() - 1);
  Compare(taken_, taken, false, "InferMeta", infer_meta_->source());
  for (size_t i = 0; i < taken.size(); ++i) taken_[i].optional &= taken[i].optional;
}

void Signature::CheckIfNew(const Kernel& kernel) const {
  if (std::ranges::count(kernels_, &kernel) == 0) Check(kernel);
}

std::shared_ptr<void> Signature::Convert(size_t argument, const void* value,
                                         const Declaration& declaration) const {
  const AttrType from = given_[argument].attribute;
  const AttrType to = taken_[argument].attribute;
  if (to == AttrType::kDataType) DataTypeFromCode(*static_cast<const int*>(value));
  if (from == to) return {std::shared_ptr<void>(), const_cast<void*>(value)};
  if (to == AttrType::kEnum) {
    return std::make_shared<int>(declaration.Enumerator(argument - First(Role::kAttribute),
                                                        *static_cast<const std::string*>(value)));
  }
  if (to == AttrType::kLongs) {
    const auto& ints = *static_cast<const std::vector<int>*>(value);
    return std::make_shared<IntArray>(ints.begin(), ints.end());
  }
  const Scalar number = ReadNumber(from, value);
  if (to == AttrType::kLong) return std::make_shared<int64_t>(number.to<int64_t>());
  if (to == AttrType::kFloat) return std::make_shared<float>(number.to<float>());
  if (to == AttrType::kDouble) return std::make_shared<double>(number.to<double>());
  return std::make_shared<Scalar>(number);
}

}  // namespace skiff::phi::api
