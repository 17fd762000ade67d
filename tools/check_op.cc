#include <algorithm>
#include <cstdlib>

#include "absl/strings/ascii.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "skiff/framework/io/npy.h"
#include "skiff/framework/registry/op_info.h"
#include "skiff/framework/testing/op_check.h"
#include "skiff/phi/backends/device_manager.h"
#include "tools/isolation.h"
#include "tools/model_flags.h"

namespace skiff::tools {
namespace {

using framework::Attribute;
using framework::OpInfoMap;
using phi::AttrType;
using testing::CaseRequest;
using Names = std::vector<std::string>;
using Result = testing::Finding::Result;

constexpr Flag kAll = {"all", nullptr, "Check every operator, with a line for each."};
constexpr Flag kSlotShape = {"shape", "SLOT=2x3", "An input's shape. Repeat it for a list.", true};
constexpr Flag kSlotDtype = {"dtype", "SLOT=int64", "An input's dtype.", true};
constexpr Flag kSlotValue = {"input", "SLOT=FILE.npy", "An input's elements.", true};
constexpr Flag kAttr = {"attr", "NAME=VALUE", "An attribute: 2, 0.5, true, 1,2,3 or text.", true};
constexpr Flag kOtherDevice = {"device", "NAME[:N]",
                               "Compare this device too, besides those of plug-ins.", true};
constexpr Flag kTimeout = {"timeout", "SECONDS",
                           "When a check has hung. Default: 20, or 120 with --device."};

// Each NAME=VALUE of the flag, where the name must be one of `defs`.
template <typename Def>
std::vector<std::pair<const Def*, std::string>> Assignments(const Arguments& arguments,
                                                            const Flag& flag,
                                                            const std::vector<const Def*>& defs) {
  std::vector<std::pair<const Def*, std::string>> assignments;
  for (const std::string& word : arguments.Values(flag)) {
    Names names;
    for (const Def* def : defs) names.push_back(def->name);
    const size_t cut = word.find('=');
    const auto found = std::ranges::find(names, word.substr(0, cut));
    PADDLE_ENFORCE(
        cut != std::string::npos && found != names.end(),
        errors::InvalidArgument("--%s takes %s, not '%s'; %s has %s", flag.name, flag.value, word,
                                arguments.operand, names.empty() ? "none" : Join(names)));
    assignments.emplace_back(defs[found - names.begin()], word.substr(cut + 1));
  }
  return assignments;
}

phi::Scalar ParseNumber(const std::string& name, const std::string& text) {
  const std::string word = absl::AsciiStrToLower(text);
  if (word == "true" || word == "false") return word == "true";
  if (int64_t whole = 0; absl::SimpleAtoi(text, &whole)) return whole;
  double real = 0;
  PADDLE_ENFORCE(absl::SimpleAtod(text, &real),
                 errors::InvalidArgument("attribute %s: '%s' is not a number", name, text));
  return real;
}

Attribute ParseAttribute(const framework::AttrDef& def, const std::string& text) {
  if (def.type == AttrType::kString || def.type == AttrType::kEnum) return text;
  if (def.type == AttrType::kDataType) return phi::DataTypeFromName(text);
  const Names items = absl::StrSplit(text, absl::ByAnyChar("[], "), absl::SkipEmpty());
  if (def.type == AttrType::kStrings) return items;
  std::vector<phi::Scalar> numbers;
  for (const std::string& item : items) numbers.push_back(ParseNumber(def.name, item));
  return def.Decode(numbers);
}

CaseRequest ReadRequest(const Arguments& arguments, const std::string& type) {
  const framework::OpProto& proto = OpInfoMap::Instance().Get(type).proto;
  std::vector<const framework::SlotDef*> slots;
  std::vector<const framework::AttrDef*> attrs;
  slots.reserve(proto.inputs.size());
  for (const auto& slot : proto.inputs) slots.push_back(&slot);
  for (const auto* defs : {&proto.attrs, &proto.unused_attrs}) {
    for (const auto& def : *defs) attrs.push_back(&def);
  }
  CaseRequest request{type};
  const auto check_count = [&](const framework::SlotDef& slot) {
    const size_t shapes = request.shapes.contains(slot.name) ? request.shapes[slot.name].size() : 0;
    const size_t values = request.values.contains(slot.name) ? request.values[slot.name].size() : 0;
    PADDLE_ENFORCE(shapes + values == 1 || (slot.duplicable && shapes * values == 0),
                   errors::InvalidArgument("input %s is given more than once", slot.name));
  };
  for (const auto& [slot, text] : Assignments(arguments, kSlotShape, slots)) {
    request.shapes[slot->name].emplace_back(ParseSizes(kSlotShape, text, 'x'));
    check_count(*slot);
  }
  for (const auto& [slot, path] : Assignments(arguments, kSlotValue, slots)) {
    request.values[slot->name].push_back(framework::LoadNpy(path));
    check_count(*slot);
  }
  for (const auto& [slot, name] : Assignments(arguments, kSlotDtype, slots)) {
    request.dtypes[slot->name] = phi::DataTypeFromName(name);
  }
  for (const auto& [def, text] : Assignments(arguments, kAttr, attrs)) {
    def->Decode(request.attrs[def->name] = ParseAttribute(*def, text));
  }
  return request;
}

// A driver does not survive a fork, so only the process that checks may open one.
std::vector<phi::Place> OpenPlaces(const Arguments& arguments) {
  std::vector<phi::Place> places = {phi::CPUPlace()};
  for (const std::string& name : arguments.Values(kOtherDevice)) {
    const phi::Place place = phi::GetAllocator(phi::ParsePlace(name)).place();
    if (std::ranges::count(places, place) == 0) places.push_back(place);
  }
  for (const phi::Backend backend : phi::DeviceManager::Instance().backends()) {
    if (std::ranges::count(places, backend, &phi::Place::backend) != 0) continue;
    try {
      places.push_back(phi::GetAllocator(phi::Place(backend)).place());
    } catch (const phi::EnforceNotMet& error) {
      PrintLine("%s is not checked: %s", backend, error.message());
    }
  }
  return places;
}

void PrintFinding(Result result, const std::string& name, const std::string& text) {
  const char* mark = result == Result::kPassed  ? "ok   "
                     : result == Result::kFault ? "FAULT"
                                                : "-    ";
  constexpr size_t kWidth = 9;
  const std::string head =
      phi::Format("  %s  %s  ", mark, name + std::string(kWidth - name.size(), ' '));
  PrintLine("%s%s%s", head, result == Result::kNotChecked ? "not checked: " : "",
            absl::StrReplaceAll(text, {{"\n  ", "\n" + std::string(head.size(), ' ')}}));
}

enum Verdict { kSound, kFaulty, kNotAlone, kNoCase };

Verdict Report(const std::string& type, const testing::OpReport& report, bool in_full) {
  if (!report.why_not_checked.empty()) {
    PrintLine("%s: not checked: %s", type, report.why_not_checked);
    return kNotAlone;
  }
  Names passed;
  for (int i = 0; i < testing::kChecks; ++i) {
    if (report.findings[i].result == Result::kPassed)
      passed.emplace_back(NameOf(testing::Check{i}));
  }
  PrintLine("%s: %s in %d cases%s", type, report.HasFault() ? "faulty" : "ok", report.cases,
            in_full ? ", the first with " + report.first_case : " (" + Join(passed) + ")");
  for (int i = 0; i < testing::kChecks; ++i) {
    const auto& [result, text] = report.findings[i];
    if (in_full || result == Result::kFault) PrintFinding(result, NameOf(testing::Check{i}), text);
  }
  if (in_full && !report.kernels_not_run.empty()) {
    PrintFinding(Result::kNotChecked, "kernels", "no case reaches " + Join(report.kernels_not_run));
  }
  return report.HasFault() ? kFaulty : kSound;
}

std::vector<CaseRequest> ReadRequests(const Arguments& arguments) {
  PADDLE_ENFORCE(arguments.operand.empty() == arguments.Has(kAll),
                 errors::InvalidArgument("give either NAME or --all; see `skiff check-op --help`"));
  if (!arguments.Has(kAll)) {
    const std::string type = testing::CheckedThrough(arguments.operand);
    if (type != arguments.operand)
      PrintLine("%s is checked as the gradient of %s.", arguments.operand, type);
    return {ReadRequest(arguments, type)};
  }
  for (const Flag& flag : {kSlotShape, kSlotDtype, kSlotValue, kAttr}) {
    PADDLE_ENFORCE(!arguments.Has(flag), errors::InvalidArgument("--%s needs a NAME", flag.name));
  }
  std::vector<CaseRequest> requests;
  for (const auto& [type, info] : OpInfoMap::Instance().map()) {
    if (testing::CheckedThrough(type) == type) requests.push_back({type});
  }
  return requests;
}

int CheckOp(const Arguments& arguments) {
  std::vector<CaseRequest> requests = ReadRequests(arguments);
  const bool is_alone = !arguments.Has(kAll);
  std::vector<phi::Place> places;
  const auto check = [&](size_t index, const Announce& announce) -> int {
    if (places.empty()) places = OpenPlaces(arguments);
    CaseRequest& request = requests[index];
    request.places = places;
    request.announce = announce;
    try {
      return Report(request.type, CheckOperator(request), is_alone);
    } catch (const phi::EnforceNotMet& error) {
      if (is_alone) throw;
      PrintLine("%s: not checked: %s", request.type, error.message());
      return kNoCase;
    }
  };
  const auto mourn = [&](size_t index, const std::string& death, const std::string& doing) -> int {
    PrintLine("%s: faulty", requests[index].type);
    PrintFinding(Result::kFault, "survives", doing.empty() ? death : death + "\n  with " + doing);
    return kFaulty;
  };
  const std::vector<int> verdicts =
      RunIsolated(requests.size(),
                  arguments.Count(kTimeout, arguments.Has(kOtherDevice) ? 120 : 20), check, mourn);
  const auto count = [&](Verdict verdict) { return std::ranges::count(verdicts, verdict); };
  if (!is_alone) {
    PrintLine(
        "\n%d operators, with their gradients: %d ok, %d faulty, %d that cannot run alone, %d with "
        "no case found",
        verdicts.size(), count(kSound), count(kFaulty), count(kNotAlone), count(kNoCase));
  }
  return count(kFaulty) == 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}

const CommandRegistrar kRegistrar({
    .name = "check-op",
    .operand = "[NAME]",
    .summary = "Check an operator's kernels, InferMeta and gradient, with no test code.",
    .example = "squash --plugin squash.so --shape X=2x3 --attr alpha=0.5",
    .flags = {kSlotShape, kAttr, kSlotDtype, kSlotValue, kOtherDevice, kTimeout, kAll},
    .run = CheckOp,
});

}  // namespace
}  // namespace skiff::tools
