#include "skiff/framework/testing/mutator.h"

#include <algorithm>
#include <numeric>

#include "absl/strings/ascii.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_split.h"
#include "skiff/phi/core/generator.h"

namespace skiff::testing {
namespace {

using framework::AttrDef;
using framework::Attribute;
using phi::AttrType;

constexpr int64_t kLargestNumber = 512;
constexpr int kLargestRank = 5;

Names Words(const std::string& text) {
  return absl::StrSplit(absl::AsciiStrToLower(text), absl::ByAnyChar(" ,.:;()[]'\"="),
                        absl::SkipEmpty());
}

Longs Numbers(const std::string& text) {
  Longs numbers;
  for (const std::string& word : Words(text)) {
    int64_t number = 0;
    if (absl::SimpleAtoi(word, &number) && number <= kLargestNumber) numbers.push_back(number);
  }
  return numbers;
}

// What stands between each `open` and the next `close`.
Names Enclosed(const std::string& text, char open, char close) {
  Names parts;
  for (size_t start = text.find(open); start != std::string::npos;) {
    const size_t end = text.find(close, start + 1);
    if (end == std::string::npos) break;
    parts.push_back(text.substr(start + 1, end - start - 1));
    start = text.find(open, end + 1);
  }
  return parts;
}

}  // namespace

bool Mentions(const std::string& message, const std::string& name) {
  return std::ranges::count(Words(message), absl::AsciiStrToLower(name)) != 0;
}

int Mutator::Below(size_t end) { return static_cast<int>(phi::RandomBits(0, draws_++) % end); }

void Mutator::Read(const std::string& refusal) {
  words_ = Words(refusal);
  numbers_ = Numbers(refusal);
  std::erase_if(numbers_, [](int64_t number) { return number < 0; });
  numbers_.push_back(1 + Below(4));
  shapes_.clear();
  for (const std::string& list : Enclosed(refusal, '[', ']')) {
    Longs sizes = Numbers(list);
    for (int64_t& size : sizes) size = size > 0 ? size : 2;
    if (sizes.size() <= kLargestRank) shapes_.emplace_back(sizes);
  }
}

template <typename Def>
int Mutator::Choose(const std::vector<Def>& defs) {
  Ints named;
  for (int i = 0; i < std::ssize(defs); ++i) {
    if (std::ranges::count(words_, absl::AsciiStrToLower(defs[i].name)) != 0) named.push_back(i);
  }
  return !named.empty() && Below(4) != 0 ? OneOf(named) : Below(defs.size());
}

std::vector<Draft> Mutator::PlainAnswers(const std::string& refusal, const Draft& draft) {
  Read(refusal);
  int slot = -1;
  for (const std::string& word : words_) {
    for (int i = 0; i < std::ssize(proto_.inputs) && slot < 0; ++i) {
      if (absl::AsciiStrToLower(proto_.inputs[i].name) == word && !draft.inputs[i].empty())
        slot = i;
    }
  }
  if (slot < 0) return {};
  std::vector<Draft> answers;
  const auto answer = [&]() -> std::vector<Draft::Input>& {
    return answers.emplace_back(draft).inputs[slot];
  };
  if (shapes_.size() >= 2) {
    std::vector<Draft::Input>& inputs = answer();
    const auto refused = std::ranges::find(inputs, shapes_.back(), &Draft::Input::dims);
    (refused != inputs.end() ? *refused : inputs[0]).dims = shapes_[shapes_.size() - 2];
  }
  const int64_t number = numbers_[0];
  for (Draft::Input& input : answer()) input.dims = {number};
  for (Draft::Input& input : answer()) input.dims = WithRank(draft, input.dims, number);
  if (proto_.inputs[slot].duplicable) {
    const int count = static_cast<int>(std::clamp<int64_t>(number, 1, 8));
    answer().resize(count, draft.inputs[slot][0]);
    answers.emplace_back(Draft(answers.back())).list_outputs = count;
  }
  for (const DataType dtype : {DataType::UNDEFINED, DataType::INT64, DataType::INT32}) {
    for (Draft::Input& input : answer()) input.dtype = dtype;
  }
  // Weights whose first two sizes are the other way round, as a transposed convolution's are.
  for (int i = draft.FirstSlot() + 1; i < std::ssize(draft.inputs) && !shapes_.empty(); ++i) {
    if (draft.inputs[i].size() != 1 || draft.inputs[i][0].dims != shapes_.back()) continue;
    DDim& dims = answers.emplace_back(draft).inputs[i][0].dims;
    if (dims.size() >= 2) std::swap(dims[0], dims[1]);
  }
  return answers;
}

void Mutator::Mutate(const std::string& refusal, Draft* draft) {
  Read(refusal);
  do {
    const int kind = Below(10);
    if (kind == 0) {
      MutateWhole(draft);
    } else if (kind <= 6 && !proto_.inputs.empty()) {
      MutateInput(draft);
    } else if (!proto_.attrs.empty()) {
      MutateAttr(draft);
    }
  } while (Below(3) == 0);
}

void Mutator::MutateWhole(Draft* draft) {
  switch (Below(3)) {
    case 0:
      draft->has_lod = true;
      break;
    case 1:
      draft->list_outputs = static_cast<int>(std::clamp<int64_t>(NewSize(*draft), 1, 8));
      break;
    default:
      const DDim dims = AnyDims(*draft);
      if (!dims.empty()) *draft = Resized(*draft, dims[Below(dims.size())], NewSize(*draft));
  }
}

void Mutator::MutateInput(Draft* draft) {
  const int slot = Choose(proto_.inputs);
  std::vector<Draft::Input>& inputs = draft->inputs[slot];
  if (inputs.empty()) {
    if (Below(3) == 0) inputs.push_back({NewDims(*draft, AnyDims(*draft))});
    return;
  }
  if (proto_.inputs[slot].duplicable && Below(4) == 0) {
    return inputs.resize(std::clamp<int64_t>(OneOf(numbers_), 1, 8), Draft::Input(inputs.back()));
  }
  const int first = Below(inputs.size());
  Draft::Input changed = inputs[first];
  const int kind = Below(8);
  if (kind == 0) {
    changed.dtype = OneOf<DataType>(
        {DataType::INT64, DataType::INT64, DataType::INT32, DataType::BOOL, DataType::UNDEFINED});
  } else if (kind == 1 && !phi::IsFloating(draft->DtypeOf(changed))) {
    changed.constant = Below(3);
  } else {
    changed.dims = NewDims(*draft, changed.dims);
  }
  std::fill(inputs.begin() + first, Below(2) == 0 ? inputs.end() : inputs.begin() + first + 1,
            changed);
}

DDim Mutator::NewDims(const Draft& draft, DDim dims) {
  const int kind = Below(8);
  if (kind <= 2 && !shapes_.empty()) return OneOf(shapes_);
  if (kind <= 4 && !dims.empty()) {
    dims[Below(dims.size())] = NewSize(draft);
    return dims;
  }
  const DDim other = AnyDims(draft);
  if (kind == 5) {
    const int first = Below(other.size() + 1);
    return other.Slice(first, first + Below(other.size() - first + 1));
  }
  if (kind == 6) return Below(2) == 0 ? other : DDim{NewSize(draft)};
  return WithRank(draft, dims, OneOf(numbers_));
}

DDim Mutator::WithRank(const Draft& draft, DDim dims, int64_t rank) {
  rank = std::min<int64_t>(rank, kLargestRank);
  while (dims.size() > rank) dims.Erase(dims.size() - 1);
  while (dims.size() < rank) dims.push_back(NewSize(draft));
  return dims;
}

int64_t Mutator::NewSize(const Draft& draft) {
  const DDim other = AnyDims(draft);
  if (other.empty() || Below(2) == 0) return std::max<int64_t>(OneOf(numbers_), 1);
  return std::min(other[Below(other.size())] * (Below(4) == 0 ? 2 + Below(3) : 1), kLargestNumber);
}

DDim Mutator::AnyDims(const Draft& draft) {
  std::vector<DDim> all;
  for (const auto& slot : draft.inputs) {
    for (const Draft::Input& input : slot) all.push_back(input.dims);
  }
  return all.empty() ? DDim{2, 3} : OneOf(all);
}

Longs Mutator::NewList(const Draft& draft, const AttrDef& def) {
  const DDim dims = AnyDims(draft);
  const int kind = Below(6);
  if (kind == 0) return (shapes_.empty() || Below(2) == 0 ? dims : OneOf(shapes_)).ToVector();
  const Longs lengths = {1, 2, dims.size(), int64_t{2} * dims.size(),
                         std::min<int64_t>(OneOf(numbers_), 12)};
  Longs list(def.sizes.empty() ? OneOf(lengths) : OneOf(def.sizes),
             OneOf<int64_t>({-1, 0, 1, 2, 2, 3}));
  if (kind == 1) std::iota(list.rbegin(), list.rend(), 0);  // A permutation.
  if (kind == 2) std::ranges::generate(list, [&] { return NewSize(draft); });
  return list;
}

void Mutator::MutateAttr(Draft* draft) {
  const AttrDef& def = proto_.attrs[Choose(proto_.attrs)];
  Attribute value;
  if (def.type == AttrType::kEnum) {
    value = OneOf(def.enumerators).first;
  } else if (def.type == AttrType::kDataType) {
    value = OneOf<DataType>({draft->dtype, DataType::INT64});
  } else if (def.type == AttrType::kString || def.type == AttrType::kStrings) {
    Names examples = Enclosed(def.comment + proto_.comment, '"', '"');
    examples.push_back(OneOf(words_));
    value = def.type == AttrType::kString ? Attribute(OneOf(examples)) : Names{OneOf(examples)};
  } else if (def.type == AttrType::kBool || def.type == AttrType::kBools) {
    value = Attribute(Below(2)).ConvertTo(def.type);
  } else if (framework::IsList(def.type)) {
    value = Attribute(NewList(*draft, def)).ConvertTo(def.type);
  } else {
    value = Attribute(Below(3) == 0 ? int64_t{Below(3) - 1} : NewSize(*draft)).ConvertTo(def.type);
  }
  draft->attrs[def.name] = value;
}

}  // namespace skiff::testing
