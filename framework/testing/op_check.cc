#include "skiff/framework/testing/op_check.h"

#include <algorithm>
#include <cmath>

#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "skiff/framework/registry/op_info.h"
#include "skiff/framework/testing/case_search.h"
#include "skiff/framework/testing/coverage.h"
#include "skiff/framework/testing/fault.h"
#include "skiff/framework/testing/gradient_check.h"
#include "skiff/framework/testing/key_check.h"
#include "skiff/phi/backends/cpu/cpu_info.h"
#include "skiff/phi/core/kernel_factory.h"

namespace skiff::testing {
namespace {

using framework::OpInfoMap;
using phi::EnforceNotMet;
using Result = Finding::Result;

struct Wording {
  const char* name;
  const char* passed;  // Takes what was reached.
  const char* not_checked;
};

constexpr const char* kAfterFault = "another fault comes first";
constexpr Wording kWordings[kChecks] = {
    {"infermeta", "InferMeta agrees with what the kernel wrote, also with unknown sizes",
     kAfterFault},
    {"written", "every output element is written, from defined memory", kAfterFault},
    {"guards", "nothing is written before or beyond a tensor", kAfterFault},
    {"inputs", "the inputs are unchanged", kAfterFault},
    {"promises", "it keeps to %s", "its maker promises nothing that these cases rely on"},
    {"empty", "empty inputs work", "it has no input that can be empty"},
    {"dtypes", "%s agree", "there is no other dtype to compare"},
    {"layouts", "%s agrees with row-major", "it has one layout"},
    {"backends", "%s agrees with the CPU", "no device that is loaded has a kernel for it"},
    {"threads", "several threads agree with one", "it needs two cores, and a large case"},
    {"gradient", "matches finite differences in %s", "it has none"},
};

std::vector<const phi::Kernel*> KernelsOf(const std::string& type) {
  if (!OpInfoMap::Instance().Has(type)) return {};
  return phi::KernelFactory::Instance().Kernels(ProtoOf(type).kernel_name);
}

bool IsDense(const phi::Kernel* kernel) {
  const auto is_dense = [](const phi::TensorArgDef& arg) {
    return arg.type <= phi::TensorType::kDense;
  };
  return std::ranges::all_of(kernel->inputs(), is_dense) &&
         std::ranges::all_of(kernel->outputs(), is_dense);
}

std::string WhyNotAlone(const CaseRequest& request) {
  const framework::OpInfo& info = OpInfoMap::Instance().Get(request.type);
  if (info.control_flow() != nullptr) return "it runs a block, and has no kernel";
  if (info.proto.communication != framework::Communication::kNone)
    return "it needs other processes";
  if (KernelsOf(request.type).empty()) return "it has no kernel";
  if (std::ranges::none_of(KernelsOf(request.type), IsDense))
    return "it works on tensor arrays or SelectedRows";
  if (info.proto.outputs.empty()) return "it has no outputs";
  return request.places.empty() ? "its kernels are all for devices that are not loaded" : "";
}

bool HasGradient(const std::string& type) {
  const auto maker = OpInfoMap::Instance().Get(type).NewGradOpMaker();
  return maker && !dynamic_cast<framework::EmptyGradOpMaker<framework::OpDesc>*>(maker.get());
}

class OpChecker {
 public:
  explicit OpChecker(const CaseRequest& request)
      : request_(request),
        search_(request),
        home_{request.places[0]},
        has_gradient_(HasGradient(request.type)) {}

  OpReport Run() {
    const std::vector<Draft> drafts = search_.FindDrafts();
    report_.first_case = Describe(Realize(request_, drafts[0]));
    for (const Draft& draft : drafts) CheckDraft(draft, /*thoroughly=*/true);
    for (const Draft& draft : search_.Variations(drafts[0]))
      CheckDraft(draft, /*thoroughly=*/false);
    // They would only find the same fault again.
    if (!has_unsound_case_) {
      CheckEmpty(search_.Emptied(drafts[0]));
      const auto large = phi::UsableCores() > 1 ? search_.Enlarged(drafts[0]) : std::nullopt;
      if (large) CheckThreads(*large);
    }
    Summarize();
    return report_;
  }

 private:
  Finding& FindingOf(Check check) { return report_.findings[static_cast<int>(check)]; }

  void Pass(Check check, const std::string& reached = "") {
    if (FindingOf(check).result == Result::kNotChecked) FindingOf(check).result = Result::kPassed;
    Names& all = reached_[static_cast<int>(check)];
    if (std::ranges::count(all, reached) == 0) all.push_back(reached);
  }

  void Excuse(Check check, const std::string& reason) {
    if (FindingOf(check).result == Result::kNotChecked) FindingOf(check).text = reason;
  }

  // Notes the first failure of each check. One that is no Fault of some other counts for `check`.
  bool Attempt(Check check, const Case& test, const std::function<void()>& action) {
    request_.announce(phi::Format("%s, in the check '%s'", Describe(test), NameOf(check)));
    try {
      action();
      return true;
    } catch (const EnforceNotMet& error) {
      const auto* fault = dynamic_cast<const Fault*>(&error);
      const Check failed = fault != nullptr && check != Check::kEmpty ? fault->check() : check;
      if (FindingOf(failed).result != Result::kFault) {
        FindingOf(failed) = {Result::kFault,
                             phi::Format("%s\n  with %s", error.message(), Describe(test))};
      }
      Excuse(check, kAfterFault);
      return false;
    }
  }

  void CheckDraft(const Draft& draft, bool thoroughly) {
    const Case test = Realize(request_, draft);
    ++report_.cases;
    const bool is_sound = Attempt(Check::kInferMeta, test, [&] {
      CheckStaticShapes(test, RunGuarded(CaseProgram(test), home_.options(), &reach_).fetches);
    });
    if (!is_sound) {
      has_unsound_case_ = true;
      for (int check = 0; check < kChecks; ++check) Excuse(Check{check}, kAfterFault);
      return;
    }
    for (const Check check : {Check::kInferMeta, Check::kWritten, Check::kGuards, Check::kInputs})
      Pass(check);
    CheckKeys(test, draft.dtype, thoroughly);
    if (has_gradient_) CheckGradientOf(test, thoroughly);
  }

  void CheckKeys(const Case& test, DataType dtype, bool thoroughly) {
    const KeyCheck keys(test, dtype, home_.place, &reach_);
    for (const Target& target : keys.Targets(request_.places)) {
      if (target.dtype != dtype && !thoroughly) continue;
      const Check check = keys.CheckOf(target);
      const auto compare = [&] {
        if (!keys.Compare(target)) return;
        if (check == Check::kDtypes) Pass(check, ToString(dtype));
        Pass(check, check == Check::kDtypes    ? ToString(target.dtype)
                    : check == Check::kLayouts ? ToString(target.layout)
                                               : ToString(target.place));
      };
      const bool has_simd =
          thoroughly && target.place.is_host() && target.dtype == DataType::FLOAT32;
      Attempt(check, test, [&] { has_simd ? ForEachSimdTarget(compare) : compare(); });
    }
  }

  void CheckGradientOf(Case test, bool thoroughly) {
    test.tolerance = 1e-3;
    const bool is_first = report_.cases == 1;
    Attempt(Check::kGradient, test, [&] {
      try {
        const GradientFindings found = CheckGradient(test, {.places = request_.places,
                                                            .most_elements = is_first ? 128 : 8,
                                                            .on_every_simd_target = thoroughly,
                                                            .reach = &reach_});
        if (found.confirmed > 0) Pass(Check::kGradient, ToString(found.dtype));
        slopes_confirmed_ += found.confirmed;
        slopes_unsure_ += found.unsure;
        if (is_first) without_gradient_ = found.without_gradient;
        Excuse(Check::kGradient,
               found.unsure > 0 ? "finite differences tell nothing at these values; give --input"
                                : "no input gets one");
      } catch (const EnforceNotMet& error) {
        // A gradient need not serve every attribute, if it says so.
        if (is_first || error.code() != phi::ErrorCode::kUnimplemented) throw;
      }
    });
  }

  // A kernel that sizes its own outputs may also be all that checks its inputs, and so may refuse
  // some of these, but not all.
  void CheckEmpty(const std::vector<Draft>& drafts) {
    for (const Draft& draft : drafts)
      CheckEmpty(draft, ProtoOf(request_.type).has_data_dependent_shape);
    if (FindingOf(Check::kEmpty).result != Result::kNotChecked) return;
    for (const Draft& draft : drafts) CheckEmpty(draft, /*kernel_may_refuse=*/false);
  }

  void CheckEmpty(const Draft& draft, bool kernel_may_refuse) {
    const Case test = Realize(request_, draft);
    Attempt(Check::kEmpty, test, [&] {
      try {
        RunGuarded(CaseProgram(test), home_.options(), &reach_);
      } catch (const EnforceNotMet& error) {
        if (dynamic_cast<const Fault*>(&error) != nullptr) throw;
        // No index is in range of an empty tensor.
        const bool is_from_kernel = dynamic_cast<const KernelRefusal*>(&error) != nullptr &&
                                    error.code() != phi::ErrorCode::kOutOfRange;
        if (is_from_kernel && !kernel_may_refuse) throw;
        return Excuse(Check::kEmpty, "it refuses them all");
      }
      ++report_.cases;
      const KeyCheck keys(test, draft.dtype, home_.place, &reach_);
      for (const Target& target : keys.Targets(request_.places)) {
        if (target.dtype != draft.dtype) continue;
        keys.Compare(target);
        try {
          if (HasSoundGradient())
            RunGuarded(BackwardProgram(test, home_.place), target.options(), &reach_);
        } catch (const KernelRefusal& error) {
          if (error.code() != phi::ErrorCode::kOutOfRange) throw;
        }
      }
      Pass(Check::kEmpty);
    });
  }

  void CheckThreads(const Draft& draft) {
    const Case test = Realize(request_, draft);
    ++report_.cases;
    Attempt(Check::kThreads, test, [&] {
      std::vector programs = {CaseProgram(test)};
      if (HasSoundGradient()) programs.push_back(BackwardProgram(test, home_.place));
      for (const Target& target :
           KeyCheck(test, draft.dtype, home_.place, &reach_).Targets({phi::CPUPlace()})) {
        if (target.dtype != draft.dtype) continue;
        for (const CaseProgram& program : programs) CompareThreads(program, target);
        Pass(Check::kThreads);
      }
    });
  }

  void CompareThreads(const CaseProgram& program, const Target& target) {
    const Tensors one = RunGuarded(program, target.options(), &reach_).fetches;
    const auto prepared = program.Prepare(target.options());
    prepared->SetSeed(kTestSeed);
    const Tensors all = framework::Executor::RunPreparedContext(prepared.get(), program.feeds);
    for (size_t i = 0; i < one.size(); ++i) {
      if (all[i].dims() == one[i].dims() && HaveSameBytes(all[i], one[i])) continue;
      const std::string mismatch = Mismatch(all[i], one[i], 1e-4);
      PADDLE_ENFORCE(mismatch.empty(),
                     Fault(Check::kThreads, "%s in %s is not as on one thread: %s",
                           program.fetches[i], target.layout, mismatch));
    }
  }

  bool HasSoundGradient() { return FindingOf(Check::kGradient).result == Result::kPassed; }

  void Summarize() {
    const Names types = {request_.type, request_.type + "_grad"};
    for (const std::string& type : types) {
      for (const std::string& promise : reach_.promises[type]) Pass(Check::kPromises, promise);
    }
    for (int i = 0; i < kChecks; ++i) {
      auto& [result, text] = report_.findings[i];
      if (result == Result::kNotChecked && text.empty()) text = kWordings[i].not_checked;
      if (result != Result::kPassed) continue;
      text = absl::StrReplaceAll(kWordings[i].passed, {{"%s", absl::StrJoin(reached_[i], ", ")}});
    }
    if (HasSoundGradient()) {
      std::string& text = FindingOf(Check::kGradient).text;
      text += phi::Format(" at %d points", slopes_confirmed_);
      if (slopes_unsure_ > 0)
        text += phi::Format("; %d at kinks, poles or in noise are left out", slopes_unsure_);
      if (!without_gradient_.empty())
        text += "; there is none for " + absl::StrJoin(without_gradient_, ", ");
    }
    for (const std::string& type : types) {
      for (const phi::Kernel* kernel : KernelsOf(type)) {
        if (reach_.kernels.contains(kernel) || report_.HasFault()) continue;
        report_.kernels_not_run.push_back(
            phi::Format("%s %s%s", kernel->name(), kernel->key(),
                        IsDense(kernel) ? "" : " for tensors that are not dense"));
      }
    }
  }

  const CaseRequest& request_;
  CaseSearch search_;
  Target home_;
  bool has_gradient_;
  bool has_unsound_case_ = false;
  OpReport report_;
  Reach reach_;
  std::array<Names, kChecks> reached_;
  int64_t slopes_confirmed_ = 0;
  int64_t slopes_unsure_ = 0;
  Names without_gradient_;
};

}  // namespace

bool OpReport::HasFault() const {
  return std::ranges::count(findings, Result::kFault, &Finding::result) != 0;
}

const char* NameOf(Check check) { return kWordings[static_cast<int>(check)].name; }

std::string CheckedThrough(const std::string& type) {
  constexpr std::string_view kSuffix = "_grad";
  const std::string& known = ProtoOf(type).type;
  if (!known.ends_with(kSuffix)) return known;
  const std::string forward = known.substr(0, known.size() - kSuffix.size());
  // That of a gradient's gradient is an operator like any other.
  const bool is_reached = OpInfoMap::Instance().Has(forward) && CheckedThrough(forward) == forward;
  return is_reached ? forward : known;
}

OpReport CheckOperator(const CaseRequest& request) {
  CaseRequest served = request;
  // The reference is the CPU's, if it has a kernel. A device may still have one for the gradient.
  const auto home = std::ranges::find_if(
      served.places, [&](phi::Place place) { return !TargetsOf(request.type, {place}).empty(); });
  served.places.erase(served.places.begin(), home);
  if (std::string why = WhyNotAlone(served); !why.empty()) return {.why_not_checked = why};
  return OpChecker(served).Run();
}

}  // namespace skiff::testing
