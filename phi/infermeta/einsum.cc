#include "skiff/phi/infermeta/einsum.h"

#include <algorithm>

#include "skiff/phi/infermeta/common.h"

namespace skiff::phi {
namespace {

constexpr std::string_view kEllipsis = "...";
// An ellipsis takes the last of these, so that those of different lengths align at their ends.
constexpr std::string_view kEllipsisLabels = "876543210";
static_assert(kEllipsisLabels.size() == DDim::kMaxRank);

// The term's labels, with `ellipsis` in place of its `...`.
std::string Expand(std::string term, std::string_view ellipsis) {
  const size_t position = term.find(kEllipsis);
  if (position != std::string::npos) term.erase(position, kEllipsis.size());
  for (char label : term) {
    PADDLE_ENFORCE(
        label >= 'a' && label <= 'z',
        errors::InvalidArgument("a term of an equation has letters a to z and at most one "
                                "ellipsis, but no '%s'",
                                std::string(1, label)));
  }
  return position == std::string::npos ? term : term.insert(position, ellipsis);
}

}  // namespace

EinsumEquation::EinsumEquation(const std::string& text, const std::vector<DDim>& operands) {
  sizes_.fill(1);
  std::string compact = text;
  std::erase(compact, ' ');
  const size_t arrow = compact.find("->");
  const std::string left = compact.substr(0, arrow);
  PADDLE_ENFORCE_EQ(
      std::count(left.begin(), left.end(), ',') + 1, std::ssize(operands),
      errors::InvalidArgument("the equation '%s' is not for %d operand(s)", text, operands.size()));
  size_t start = 0;
  for (const DDim& dims : operands) {
    const size_t end = std::min(left.find(',', start), left.size());
    AddOperand(left.substr(start, end - start), dims);
    start = end + 1;
  }
  if (arrow == std::string::npos) {
    output_ = ImplicitOutput();
    return;
  }
  const std::string right = compact.substr(arrow + 2);
  output_ = Expand(right, ellipsis_);
  for (char label : Expand(right, "")) {
    PADDLE_ENFORCE_NE(left.find(label), std::string::npos,
                      errors::InvalidArgument("no operand of '%s' has the output's label %s", text,
                                              std::string(1, label)));
  }
}

void EinsumEquation::AddOperand(const std::string& term, const DDim& dims) {
  const int64_t unnamed = std::max<int64_t>(dims.size() - std::ssize(Expand(term, "")), 0);
  const std::string_view ellipsis = kEllipsisLabels.substr(kEllipsisLabels.size() - unnamed);
  const std::string& labels = operands_.emplace_back(Expand(term, ellipsis));
  PADDLE_ENFORCE_EQ(
      std::ssize(labels), dims.size(),
      errors::InvalidArgument("the term '%s' does not fit an operand of shape %s", term, dims));
  if (ellipsis.size() > ellipsis_.size()) ellipsis_ = ellipsis;
  for (int axis = 0; axis < dims.size(); ++axis) {
    int64_t& size = sizes_[labels[axis]];
    const auto first = static_cast<int>(labels.find(labels[axis]));
    PADDLE_ENFORCE(
        MayEqual(dims[axis], dims[first]) &&
            (size == 1 || dims[axis] == 1 || MayEqual(size, dims[axis])),
        errors::InvalidArgument("dimension %d of the term '%s' has size %d here and %d elsewhere",
                                axis, term, dims[axis], size));
    size = BroadcastDims({size}, {dims[axis]})[0];
  }
}

std::string EinsumEquation::ImplicitOutput() const {
  std::string all;
  for (const std::string& labels : operands_) all += labels;
  std::string output = ellipsis_;
  for (char label = 'a'; label <= 'z'; ++label) {
    if (std::count(all.begin(), all.end(), label) == 1) output += label;
  }
  return output;
}

DDim EinsumEquation::Dims(const std::string& labels) const {
  DDim dims;
  for (char label : labels) dims.push_back(sizes_[label]);
  return dims;
}

namespace {

void EinsumInferMeta(MetaTensorList operands, const std::string& text, MetaTensor* out) {
  PADDLE_ENFORCE(
      operands.size() == 1 || operands.size() == 2,
      errors::InvalidArgument("Operands must be one or two tensors, not %d", operands.size()));
  std::vector<DDim> dims;
  for (const MetaTensor* operand : operands) {
    CheckDataType("Operands", *operand, operands[0]->dtype());
    dims.push_back(operand->dims());
  }
  const EinsumEquation equation(text, dims);
  SetMeta(out, operands[0]->dtype(), equation.Dims(equation.output()));
}

}  // namespace

PD_REGISTER_INFER_META_FN(einsum, EinsumInferMeta);

}  // namespace skiff::phi
