#pragma once

#include "skiff/framework/testing/draft.h"

namespace skiff::testing {

// Changes drafts at random, in ways that may answer a refusal. It knows no operator and no wording:
// it favours the slots and attributes that the message names, and the shapes and numbers in it.
class Mutator {
 public:
  explicit Mutator(const framework::OpProto& proto) : proto_(proto) {}

  // For the first input that the refusal names: the shape that it asks for, if it gives two, then
  // its
  // first number as a length, a rank or a count, and then other dtypes.
  std::vector<Draft> PlainAnswers(const std::string& refusal, const Draft& draft);
  void Mutate(const std::string& refusal, Draft* draft);
  int Below(size_t end);

 private:
  template <typename T>
  T OneOf(const std::vector<T>& choices) {
    return choices[Below(choices.size())];
  }

  void Read(const std::string& refusal);
  template <typename Def>
  int Choose(const std::vector<Def>& defs);
  void MutateWhole(Draft* draft);
  void MutateInput(Draft* draft);
  void MutateAttr(Draft* draft);
  DDim NewDims(const Draft& draft, DDim dims);
  DDim WithRank(const Draft& draft, DDim dims, int64_t rank);
  int64_t NewSize(const Draft& draft);
  DDim AnyDims(const Draft& draft);
  Longs NewList(const Draft& draft, const framework::AttrDef& def);

  const framework::OpProto& proto_;
  uint64_t draws_ = 0;
  // Of the refusal in hand.
  Names words_;
  Longs numbers_;
  std::vector<DDim> shapes_;
};

// Whether the message has that name as a word, in any case.
bool Mentions(const std::string& message, const std::string& name);

}  // namespace skiff::testing
