#include "skiff/framework/testing/case_search.h"

#include <algorithm>

#include <set>

#include "absl/strings/ascii.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "skiff/framework/executor/elements.h"
#include "skiff/framework/testing/fault.h"
#include "skiff/framework/testing/guarded_run.h"

namespace skiff::testing {
namespace {

using framework::AttrDef;
using framework::Attribute;

constexpr int kTriesForFirstCase = 4000;
constexpr int kTriesForEachRank = 300;
constexpr int kTriesForOptionalInput = 200;
constexpr int kTriesForVariation = 40;
constexpr int64_t kMostElements = 1 << 16;
constexpr int64_t kElementsForThreads = 40000;

// The same for all that one check refuses, whatever the sizes.
std::string KindOf(const std::string& refusal) {
  std::string kind;
  for (const auto word : absl::StrSplit(refusal, absl::ByAnyChar(" ,[]"), absl::SkipEmpty())) {
    if (absl::ascii_isalpha(word[0])) kind.append(word.data(), word.size());
  }
  return kind;
}

}  // namespace

CaseSearch::CaseSearch(const CaseRequest& request)
    : request_(request), proto_(ProtoOf(request.type)), mutator_(proto_) {}

CaseSearch::Outcome CaseSearch::Try(const Draft& draft, bool run) const {
  try {
    if (!HasFixedSizes() && LargestInput(draft) > kMostElements) return {"an input is too large"};
    const Case outline = Outline(request_, draft);
    request_.announce(Describe(outline));
    const CaseProgram program(outline);
    bool has_elements = HasFixedSizes();
    for (const std::string& output : program.fetches) {
      const int64_t count = program.program.Block(0).FindVar(output)->GetShape().Product();
      if (!HasFixedSizes() && count > kMostElements) return {"an output is too large"};
      has_elements = has_elements || count != 0;
    }
    if (!has_elements) return {"the outputs are empty"};
    if (!run) return {};
    const Tensors outputs =
        RunGuarded(CaseProgram(Realize(request_, draft)), Target{request_.places[0]}.options())
            .fetches;
    return {.is_finite = std::ranges::all_of(outputs, [](const DenseTensor& output) {
              return framework::FindNonFinite(output) < 0;
            })};
  } catch (const Fault&) {
    return {};  // The checks will find it again.
  } catch (const phi::EnforceNotMet& error) {
    const std::string_view message = error.message();
    return {"refused: " + std::string(message.substr(0, message.find('\n'))),
            dynamic_cast<const KernelRefusal*>(&error) != nullptr};
  }
}

// Neighbouring sizes differ, so that a kernel which confuses two of them shows it.
std::vector<DDim> CaseSearch::FirstShapes() const {
  for (const framework::SlotDef& slot : proto_.inputs) {
    if (request_.values.contains(slot.name)) return {request_.values.at(slot.name)[0].dims()};
    if (request_.shapes.contains(slot.name)) return {request_.shapes.at(slot.name)[0]};
  }
  if (proto_.inputs.empty()) return {{}};
  return {{2, 3, 4, 5}, {3, 5}, {2, 3, 5}, {5}, {2, 3, 2, 3, 4}};
}

std::vector<DataType> CaseSearch::FirstDtypes() const {
  const std::vector<Target> targets = TargetsOf(request_.type, {request_.places[0]});
  std::vector dtypes = {DataType::FLOAT32, DataType::FLOAT64, DataType::INT64,    DataType::INT32,
                        DataType::BOOL,    DataType::FLOAT16, DataType::BFLOAT16, DataType::UINT8,
                        DataType::INT8,    DataType::INT16};
  std::erase_if(dtypes, [&](DataType dtype) {
    return std::ranges::count(targets, dtype, &Target::dtype) == 0 &&
           std::ranges::count(targets, DataType::ALL_DTYPE, &Target::dtype) == 0;
  });
  // The other inputs follow a float that the user has chosen.
  const Draft given = FirstDraft(request_, DataType::FLOAT32, {});
  for (const auto& slot : given.inputs) {
    if (!slot.empty() && phi::IsFloating(slot[0].dtype)) return {slot[0].dtype};
  }
  return dtypes;
}

// The first draft, then with positive numbers, and then with indices or a mask in each one slot.
std::vector<Draft> CaseSearch::Starts(DataType dtype, const DDim& dims) const {
  const Draft draft = FirstDraft(request_, dtype, dims);
  std::vector<Draft> drafts = {draft, draft};
  drafts[1].range = Draft::Range::kBelowOne;
  if (!phi::IsFloating(draft.dtype) || draft.inputs.size() < 2) return drafts;
  for (size_t slot = draft.inputs.size(); slot-- > 0;) {
    if (draft.inputs[slot].empty()) continue;
    for (const DataType whole : {DataType::INT64, DataType::INT32, DataType::BOOL}) {
      for (Draft::Input& input : drafts.emplace_back(draft).inputs[slot]) input.dtype = whole;
      ApplyRequest(request_, &drafts.back());
    }
  }
  return drafts;
}

// Each new kind of refusal is a step past an earlier check, and so a lead to follow. A shape that
// was asked for counts as a step too, since one check may apply to each tensor of a list.
std::optional<Draft> CaseSearch::Repair(const std::vector<Draft>& drafts, const CaseRequest& fixed,
                                        int tries) {
  leads_.clear();
  std::set<std::string> seen;
  const auto is_accepted = [&](const Draft& draft, bool is_step) {
    Outcome outcome = Try(draft);
    if (outcome.refusal.empty()) return true;
    const bool is_new = seen.insert(KindOf(outcome.refusal)).second ||
                        (is_step && seen.insert(Describe(Outline(request_, draft))).second);
    if (leads_.empty() || (is_new && LargestInput(draft) <= kMostElements / 4)) {
      leads_.push_back({draft, std::move(outcome)});
    }
    return false;
  };
  for (const Draft& draft : drafts) {
    if (is_accepted(draft, false)) return draft;
  }
  while (tries > 0) {
    const auto lead = std::ranges::min_element(leads_.rbegin(), leads_.rend(), {}, &Lead::tries);
    const std::string refusal = lead->outcome.refusal;
    std::vector<Draft> next = {lead->draft};
    const bool is_first_try = lead->tries++ == 0;
    if (is_first_try) {
      next = mutator_.PlainAnswers(refusal, next[0]);
    } else {
      mutator_.Mutate(refusal, &next[0]);
    }
    for (Draft& draft : next) {
      ApplyRequest(fixed, &draft);
      if (is_accepted(draft, is_first_try && &draft == next.data() &&
                                 refusal.find('[') != refusal.rfind('[')))
        return draft;
      --tries;
    }
  }
  return std::nullopt;
}

// So that a repair does not spoil sizes that are good already.
CaseRequest CaseSearch::Keeping(const Draft& draft, int slots) const {
  CaseRequest fixed = request_;
  for (int slot = 0; slot < slots; ++slot) {
    if (draft.inputs[slot].size() != 1) continue;
    fixed.shapes[proto_.inputs[slot].name] = {draft.inputs[slot][0].dims};
  }
  return fixed;
}

// Undoes those of a repair's changes to attributes and to the LoD that were not needed.
Draft CaseSearch::Simplified(Draft draft) const {
  const Draft first = FirstDraft(request_, draft.dtype, {});
  for (const auto& [name, value] : framework::AttributeMap(draft.attrs)) {
    Draft simpler = draft;
    simpler.attrs.erase(name);
    if (first.attrs.contains(name)) simpler.attrs[name] = first.attrs.at(name);
    if (Accepts(simpler)) draft = simpler;
  }
  Draft simpler = draft;
  simpler.has_lod = false;
  return draft.has_lod && Accepts(simpler) ? simpler : draft;
}

Draft CaseSearch::WithOptionalInputs(Draft draft) {
  const DDim dims = draft.FirstSlot() < 0 ? DDim{1} : draft.inputs[draft.FirstSlot()][0].dims;
  for (size_t slot = 0; slot < draft.inputs.size(); ++slot) {
    if (!draft.inputs[slot].empty()) continue;
    std::vector<Draft> drafts(dims.size() + 1, draft);
    for (int i = 0; i <= dims.size(); ++i) {
      drafts[i].inputs[slot] = {{i == 0 ? dims : DDim{dims[dims.size() - i]}}};
      ApplyRequest(request_, &drafts[i]);
    }
    const CaseRequest fixed = Keeping(draft, static_cast<int>(draft.inputs.size()));
    draft = Repair(drafts, fixed, kTriesForOptionalInput).value_or(draft);
  }
  return draft;
}

Draft CaseSearch::InDomain(Draft draft) const {
  using Range = Draft::Range;
  for (const Range range : {draft.range, Range::kBelowOne, Range::kAboveOne}) {
    Draft ranged = draft;
    ranged.range = range;
    const Outcome outcome = Try(ranged);
    if (outcome.refusal.empty() && outcome.is_finite) return ranged;
  }
  return draft;
}

// One for each of up to two ranks, with the first input as FirstShapes has it.
std::vector<Draft> CaseSearch::FindOfDtype(DataType dtype, int tries) {
  std::vector<Draft> found;
  for (const DDim& dims : FirstShapes()) {
    const std::vector<Draft> drafts = Starts(dtype, dims);
    const CaseRequest fixed = Keeping(drafts[0], drafts[0].FirstSlot() + 1);
    if (std::optional<Draft> draft = Repair(drafts, fixed, tries)) found.push_back(*draft);
    // Operators in Paddle's style, which size their own outputs, seldom check the rank that they
    // assume. And one that checks nothing is likelier to suit the first two ranks than the rest.
    const size_t wanted = proto_.has_data_dependent_shape ? 1 : 2;
    if (found.size() == wanted || (!found.empty() && dims.size() == 2)) break;
  }
  return found;
}

std::vector<Draft> CaseSearch::FindDrafts() {
  const std::vector<DataType> dtypes = FirstDtypes();
  std::vector<Draft> found;
  for (const DataType dtype : dtypes) {
    if (found.empty()) found = FindOfDtype(dtype, 0);
  }
  if (found.empty()) found = FindOfDtype(dtypes[0], kTriesForEachRank);
  if (found.empty()) {
    std::vector<Draft> drafts;
    for (const DataType dtype : dtypes) {
      for (const DDim& dims : FirstShapes()) drafts.push_back(FirstDraft(request_, dtype, dims));
    }
    const std::optional<Draft> draft = Repair(drafts, request_, kTriesForFirstCase);
    if (!draft) GiveUp();
    found.push_back(*draft);
  }
  for (Draft& draft : found) draft = InDomain(Simplified(WithOptionalInputs(draft)));
  for (Draft& draft : OtherSizes(found[0])) {
    if (Accepts(draft)) found.push_back(std::move(draft));
  }
  return found;
}

// Only such an InferMeta can be trusted to judge inputs whose sizes differ.
bool CaseSearch::ComparesInputs(const Draft& draft) const {
  if (draft.inputs.size() < 2 || draft.inputs[0].empty() || draft.inputs[1].empty()) return false;
  Draft unequal = draft;
  DDim& dims = unequal.inputs[0][0].dims;
  if (dims.size() < 2) return false;
  ++dims[0];
  ++dims[1];
  return !Try(unequal, /*run=*/false).refusal.empty();
}

// That size of the first input changes, and with it all that are equal to it unless they need not.
Draft CaseSearch::WithSize(const Draft& draft, int axis, int64_t size) const {
  Draft alone = draft;
  const int64_t old = std::exchange(alone.inputs[draft.FirstSlot()][0].dims[axis], size);
  const bool is_free = ComparesInputs(draft) && Try(alone, /*run=*/false).refusal.empty();
  return is_free ? alone : Resized(draft, old, size);
}

std::vector<Draft> CaseSearch::OtherSizes(const Draft& draft) const {
  const int first = draft.FirstSlot();
  if (HasFixedSizes() || first < 0) return {};
  // Sizes that fill vectors and leave a tail, in either layout.
  const DDim dims = draft.inputs[first][0].dims;
  std::vector<Draft> drafts = {WithSize(draft, dims.size() - 1, 37)};
  if (dims.size() < 3) return drafts;
  drafts.push_back(WithSize(draft, 1, 19));
  if (!ComparesInputs(draft)) return drafts;
  DDim& larger = drafts.emplace_back(draft).inputs[first][0].dims;
  for (int axis = 2; axis < larger.size(); ++axis) larger[axis] += 3;
  DDim& stretched = drafts.emplace_back(draft).inputs[1][0].dims;
  for (int axis = 0; axis < stretched.size(); axis += 2) stretched[axis] = 1;
  return drafts;
}

std::vector<Draft> CaseSearch::Variations(const Draft& draft) {
  std::vector<Draft> variations;
  Draft bare = draft;
  bare.has_optional_outputs = false;
  for (size_t i = 0; i < bare.inputs.size(); ++i) {
    if (proto_.inputs[i].dispensable) bare.inputs[i].clear();
  }
  ApplyRequest(request_, &bare);
  const auto has_optional = [](auto& slots) {
    return std::ranges::any_of(slots, &framework::SlotDef::dispensable);
  };
  if ((has_optional(proto_.inputs) || has_optional(proto_.outputs)) && Accepts(bare)) {
    variations.push_back(bare);
  }

  for (const AttrDef& def : proto_.attrs) {
    if (request_.attrs.contains(def.name)) continue;
    const auto given = draft.attrs.find(def.name);
    for (const Attribute& value :
         OtherValues(def, given == draft.attrs.end() ? def.default_value : given->second)) {
      CaseRequest fixed = Keeping(draft, draft.FirstSlot() + 1);
      Draft varied = draft;
      fixed.attrs[def.name] = varied.attrs[def.name] = value;
      if (Try(varied).is_from_kernel) continue;
      if (const std::optional<Draft> repaired = Repair({varied}, fixed, kTriesForVariation)) {
        variations.push_back(InDomain(*repaired));
      }
    }
  }
  return variations;
}

std::vector<Draft> CaseSearch::Emptied(const Draft& draft) const {
  std::set<int64_t> sizes;
  for (const auto& slot : draft.inputs) {
    for (const Draft::Input& input : slot) sizes.insert(input.dims.begin(), input.dims.end());
  }
  std::vector<Draft> drafts;
  drafts.reserve(sizes.size());
  for (const int64_t size : sizes) drafts.push_back(Resized(draft, size, 0));
  // Where the sizes of a sole input coincide, each of them alone.
  if (draft.inputs.size() == 1 && draft.inputs[0].size() == 1 &&
      std::ssize(sizes) < draft.inputs[0][0].dims.size()) {
    for (int axis = 0; axis < draft.inputs[0][0].dims.size(); ++axis) {
      drafts.emplace_back(draft).inputs[0][0].dims[axis] = 0;
    }
  }
  return drafts;
}

std::optional<Draft> CaseSearch::Enlarged(const Draft& draft) {
  if (LargestInput(draft) >= kElementsForThreads) return draft;
  if (HasFixedSizes() || draft.FirstSlot() < 0) return std::nullopt;
  const int64_t batch = draft.inputs[draft.FirstSlot()][0].dims[0];
  for (int64_t size = batch * phi::CeilDiv(kElementsForThreads, LargestInput(draft)) + 1;
       size > 16 * batch; size /= 3) {
    if (Draft large = WithSize(draft, 0, size); Accepts(large)) return large;
  }
  return std::nullopt;
}

void CaseSearch::GiveUp() const {
  constexpr size_t kMostRefusals = 3;
  Names flags;
  for (const framework::SlotDef& slot : proto_.inputs) {
    const bool is_given =
        request_.shapes.contains(slot.name) || request_.values.contains(slot.name);
    if (!slot.dispensable && !is_given) flags.push_back(phi::Format("--shape %s=SIZES", slot.name));
  }
  for (const AttrDef& def : proto_.attrs) {
    const bool is_needed =
        def.default_value.empty() || Mentions(leads_[0].outcome.refusal, def.name);
    if (is_needed && !request_.attrs.contains(def.name)) {
      flags.push_back(phi::Format("--attr %s=<%s>", def.name, def.type));
    }
  }
  std::string tried;
  for (size_t i = 0; i < std::min(leads_.size(), kMostRefusals); ++i) {
    tried += phi::Format("\n  %s\n    is %s", Describe(Outline(request_, leads_[i].draft)),
                         leads_[i].outcome.refusal);
  }
  PADDLE_THROW(phi::errors::NotFound("found no case that %s accepts; %s. For example:%s",
                                     request_.type,
                                     flags.empty() ? "other values, --dtype or --input may help"
                                                   : "give " + absl::StrJoin(flags, " "),
                                     tried));
}

}  // namespace skiff::testing
