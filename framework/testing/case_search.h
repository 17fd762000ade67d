// Finds cases for an operator from nothing but its maker and what it refuses.
#pragma once

#include <optional>

#include "skiff/framework/testing/mutator.h"

namespace skiff::testing {

class CaseSearch {
 public:
  // Cases run on the first of the request's places.
  explicit CaseSearch(const CaseRequest& request);

  // Drafts of different ranks and sizes that the operator accepts. Throws if there is none, and
  // says what the user could give.
  std::vector<Draft> FindDrafts();
  // Without optional arguments, and with other values of one attribute each, among those that its
  // maker declares.
  std::vector<Draft> Variations(const Draft& draft);
  // With one size of the inputs 0. The operator may refuse these.
  std::vector<Draft> Emptied(const Draft& draft) const;
  // With enough elements for threads to share, if the operator accepts that.
  std::optional<Draft> Enlarged(const Draft& draft);

 private:
  struct Outcome {
    std::string refusal = {};  // Empty if it was accepted.
    bool is_from_kernel = false;
    bool is_finite = true;
  };
  struct Lead {
    Draft draft;
    Outcome outcome;
    int tries = 0;
  };

  // Unless it is to `run`, only InferMeta is asked.
  Outcome Try(const Draft& draft, bool run = true) const;
  bool Accepts(const Draft& draft) const { return Try(draft).refusal.empty(); }
  std::vector<DDim> FirstShapes() const;
  std::vector<DataType> FirstDtypes() const;
  std::vector<Draft> Starts(DataType dtype, const DDim& dims) const;
  std::vector<Draft> FindOfDtype(DataType dtype, int tries);
  bool ComparesInputs(const Draft& draft) const;
  Draft WithSize(const Draft& draft, int axis, int64_t size) const;
  std::vector<Draft> OtherSizes(const Draft& draft) const;
  CaseRequest Keeping(const Draft& draft, int slots) const;
  Draft Simplified(Draft draft) const;
  // Mutates the drafts until one is accepted, while `fixed` keeps what it names.
  std::optional<Draft> Repair(const std::vector<Draft>& drafts, const CaseRequest& fixed,
                              int tries);
  Draft WithOptionalInputs(Draft draft);
  Draft InDomain(Draft draft) const;
  bool HasFixedSizes() const { return !request_.shapes.empty() || !request_.values.empty(); }
  [[noreturn]] void GiveUp() const;

  const CaseRequest& request_;
  const framework::OpProto& proto_;
  Mutator mutator_;
  std::vector<Lead> leads_;  // Of the last Repair: a draft for each kind of refusal.
};

}  // namespace skiff::testing
