#include <algorithm>
#include <map>

#include "tests/support/op_test.h"

namespace skiff::testing {
namespace {

OpTest& Einsum(OpTest&& test, const std::string& equation,
               const std::vector<DenseTensor>& operands) {
  for (const DenseTensor& operand : operands) test.Input("Operands", operand);
  return test.Attr("equation", equation);
}

void ExpectEinsum(const std::string& equation, const std::vector<DenseTensor>& operands,
                  const DDim& dims, const Floats& values) {
  SCOPED_TRACE(equation);
  Einsum(OpTest("einsum"), equation, operands).Expect("Out", Tensor<float>(dims, values)).Run();
}

TEST(Einsum, TransposesSumsAndTakesDiagonalsOfOneOperand) {
  ExpectEinsum("ji", {Iota({2, 3})}, {3, 2}, {0, 3, 1, 4, 2, 5});
  ExpectEinsum("ij->j", {Iota({2, 3})}, {3}, {3, 5, 7});
  ExpectEinsum("ii", {Iota({3, 3})}, {}, {12});
  ExpectEinsum("ii->i", {Iota({3, 3})}, {3}, {0, 4, 8});
  ExpectEinsum("i->ii", {Iota({2}, 1)}, {2, 2}, {1, 0, 0, 2});
}

TEST(Einsum, BroadcastsEllipsesAndLabelsOfSizeOne) {
  ExpectEinsum("...i, ...i", {Iota({2, 1, 2}), Iota({2, 2})}, {2, 2}, {1, 3, 3, 13});
  ExpectEinsum("ij,jk->ik", {Iota({2, 1}, 1), Iota({3, 1}, 1)}, {2, 1}, {6, 12});
  ExpectEinsum(",i->i", {Iota({}, 2), Iota({2}, 1)}, {2}, {2, 4});
}

TEST(Einsum, ASumOfNothingIsZero) {
  ExpectEinsum("ij,jk->ik", {Iota({1, 0}), Iota({0, 2})}, {1, 2}, {0, 0});
}

TEST(Einsum, ContractsInPlaceOrThroughScratchAsTheDefinitionSays) {
  const std::map<char, int64_t> sizes = {{'b', 2}, {'h', 3}, {'i', 5}, {'j', 7}, {'k', 6}};
  const auto dims_of = [&](const std::string& labels) {
    DDim dims;
    for (char label : labels) dims.push_back(sizes.at(label));
    return dims;
  };
  const std::vector<std::array<std::string, 3>> equations = {
      {"bhik", "bhjk", "bhij"}, {"ibhk", "jbhk", "bhji"}, {"bik", "bkj", "ijb"},
      {"ikh", "jhk", "ij"},     {"hik", "kjb", "ij"},     {"iik", "kj", "iji"},
      {"ikb", "kjh", "ijbh"}};
  for (const auto& [left, right, output] : equations) {
    const DenseTensor a = Random(dims_of(left), 1);
    const DenseTensor b = Random(dims_of(right), 2);
    std::map<char, int64_t> index;
    for (char label : left + right) index[label] = 0;
    const auto position = [&](const std::string& labels) {
      int64_t offset = 0;
      for (char label : labels) offset = offset * sizes.at(label) + index[label];
      return offset;
    };
    const auto advances = [&](auto& digit) {
      digit.second = (digit.second + 1) % sizes.at(digit.first);
      return digit.second != 0;
    };
    Floats sums(dims_of(output).Product());
    do {
      sums[position(output)] += a.data<float>()[position(left)] * b.data<float>()[position(right)];
    } while (std::any_of(index.begin(), index.end(), advances));
    ExpectEinsum(phi::Format("%s,%s->%s", left, right, output), {a, b}, dims_of(output), sums);
  }
}

TEST(Einsum, RefusesEquationsThatDoNotFit) {
  const DenseTensor x = Iota({2, 3});
  Einsum(OpTest("einsum"), "ij,jk", {x}).ExpectRefusal("not for 1 operand");
  Einsum(OpTest("einsum"), "ij,jk", {x, x}).ExpectRefusal("size 2 here and 3 elsewhere");
  Einsum(OpTest("einsum"), "ii", {x}).ExpectRefusal("size 3 here and 2 elsewhere");
  Einsum(OpTest("einsum"), "ijk...", {x}).ExpectRefusal("does not fit");
  Einsum(OpTest("einsum"), "ij->k", {x}).ExpectRefusal("output's label k");
  Einsum(OpTest("einsum"), "...i...", {x}).ExpectRefusal("at most one ellipsis");
}

}  // namespace
}  // namespace skiff::testing
