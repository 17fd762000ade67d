// Operators as Paddle's users write them. Each test declares its own, and they stay registered.
#include "paddle/extension.h"

#include "skiff/framework/registry/op_info.h"
#include "skiff/phi/api/call.h"
#include "skiff/phi/core/registration_queue.h"
#include "tests/support/programs.h"

// As a source that is older than C++20 may.
float lerp(float from, float to, float share) { return from + share * (to - from); }

namespace skiff::testing {
namespace {

using framework::OpDesc;
using paddle::Grad;
using paddle::Optional;
using paddle::Vec;
using Handle = paddle::Tensor;
using Handles = std::vector<Handle>;
using Shape = std::vector<int64_t>;
using Shapes = std::vector<Shape>;
using Dtype = paddle::DataType;
using Dtypes = std::vector<Dtype>;

template <typename T = float>
Handle Make(const paddle::IntArray& shape, const std::vector<T>& values) {
  Handle tensor(paddle::PlaceType::kCPU, shape);
  std::ranges::copy(values, tensor.mutable_data<T>());
  return tensor;
}

template <typename T = float>
std::vector<T> Elements(const Handle& tensor) {
  return {tensor.data<T>(), tensor.data<T>() + tensor.numel()};
}

// The outputs of the second of two runs, each variable being named by its feed.
std::vector<DenseTensor> RunTwice(const OpDesc& op, const FeedMap& feeds, const Names& fetches) {
  TestProgram program;
  for (const auto& [name, tensor] : feeds) program.Input(name, tensor.rank(), tensor.dtype());
  program.AppendOp(op);
  for (const std::string& name : fetches) program.Fetch(name);
  const auto predictor = program.Deploy();
  Predict(predictor.get(), feeds);
  return Predict(predictor.get(), feeds);
}

DenseTensor RunUnary(const std::string& type, const DenseTensor& x, AttributeMap attrs = {}) {
  return RunTwice({type, {{"X", {"x"}}}, {{"Out", {"out"}}}, std::move(attrs)}, {{"x", x}},
                  {"out"})[0];
}

TEST(PaddleTensor, SharesMemoryWithItsHandlesSlicesAndViewsButNotItsCopies) {
  const size_t rows = 3;
  Handle x = paddle::zeros({rows, 2}, Dtype::INT32, paddle::CPUPlace());
  const Handle copy = x.copy_to(paddle::CPUPlace(), /*blocking=*/false);
  Handle(x).data<int>()[0] = 1;
  x.slice(1, 2).data<int>()[1] = 2;
  paddle::reshape(x, {-1}).data<int>()[5] = 3;
  EXPECT_EQ(Elements<int>(x), (Ints{1, 0, 0, 2, 0, 3}));
  EXPECT_EQ(Elements<int>(copy), Ints(6, 0));
  EXPECT_EQ(Elements<int>(x.slice(1, 3) * 2), (Ints{0, 4, 0, 6}));
  EXPECT_EQ(x.strides()[0], 2);
  EXPECT_EQ(paddle::experimental::unsqueeze_(x, {-1}).shape(), (Shape{3, 2, 1}));
  EXPECT_TRUE(x.place() == paddle::PlaceType::kCPU && x.place() != paddle::GPUPlace());
}

TEST(PaddleTensor, RefusesWhatWouldReachBadMemory) {
  Handle x = paddle::ones({2});
  EXPECT_TRUE(Refuses([&] { x.data<double>(); }, "float32 where float64 is needed"));
  EXPECT_TRUE(Refuses([&] { x.slice(1, 3); }, "no rows from 1 to 3"));
  EXPECT_TRUE(Refuses([&] { paddle::add_(x, paddle::ones({2, 2})); }, "cannot be written over"));
  EXPECT_TRUE(Refuses([] { Handle().shape(); }, "undefined"));
  EXPECT_TRUE(Refuses([] { paddle::empty({-1}); }, "cannot have the shape"));
  EXPECT_TRUE(Refuses([] { paddle::empty({1}, Dtype::COMPLEX64); }, "no dtype complex64"));
  EXPECT_TRUE(Refuses([] { paddle::empty({1}, Dtype::BOOL, paddle::GPUPlace()); }, "not on gpu"));
  EXPECT_TRUE(Refuses([] { paddle::optional<Handle>(paddle::none).get(); }, "holds nothing"));
  x.reshape({3});
  EXPECT_TRUE(Refuses([&] { x.data<float>(); }, "call mutable_data"));
}

TEST(PaddleFunctions, EachTableRowReachesItsKernel) {
  const Handle x = Make({2}, {0.5, 2});
#define CHECK_UNARY(name, kernel) EXPECT_EQ(paddle::name(x).shape()[0], 2);
#define CHECK_BINARY(name, ...) EXPECT_EQ(paddle::name(x, x).shape()[0], 2);
  SKIFF_FOR_EACH_UNARY_FUNCTION(CHECK_UNARY)
  SKIFF_FOR_EACH_BINARY_FUNCTION(CHECK_BINARY)
  EXPECT_EQ(Elements(1 - x / 2 + x * x - (-x)), (Floats{1.5, 6}));
}

TEST(PaddleFunctions, GiveWhatTheirOperatorsDo) {
  using namespace paddle::experimental;
  const Handle x = Make({2, 2}, {3, -1, 2, 4});
  const Handle row = Make<int>({1}, {1});
  const Handle picks = Make<int64_t>({2, 1}, {1, 0});
  const std::pair<Handle, Floats> cases[] = {
      {full_like(row, paddle::float16(1.5), Dtype::FLOAT32, x.place()), {1.5}},
      {ones_like(x) + zeros_like(x), {1, 1, 1, 1}},
      {cast(row, Dtype::FLOAT32), {1}},
      {scale(x, 2, 1), {7, -1, 5, 9}},
      {pow(x, 2), {9, 1, 4, 16}},
      {clip(x, 0, 3), {3, 0, 2, 3}},
      {where(less_than(x, zeros_like(x)), -x, x), {3, 1, 2, 4}},
      {softmax(zeros({2})), {0.5, 0.5}},
      {matmul(x, x, false, true), {10, 2, 2, 20}},
      {sum(x), {8}},
      {mean(x, {0}), {2.5, 1.5}},
      {max(x, {1}) - min(x, {1}), {4, 2}},
      {cumsum(x), {3, 2, 2, 6}},
      {argmax(x, 1).cast(Dtype::FLOAT32), {0, 1}},
      {std::get<1>(argsort(x, 0, true)).cast(Dtype::FLOAT32), {0, 1, 1, 0}},
      {std::get<0>(topk(x)), {3, 4}},
      {transpose(x, {1, 0}), {3, 2, -1, 4}},
      {tile(squeeze(x.slice(0, 1)), {2}), {3, -1, 3, -1}},
      {expand(flatten(x.slice(1, 2), 0, 1), {2, 2}), {2, 4, 2, 4}},
      {concat({x, x.slice(0, 1)}), {3, -1, 2, 4, 3, -1}},
      {stack(split(x, {1, -1}, -1)), {3, 2, -1, 4}},
      {slice(x, {1}, {1}, {2}, {1}, {}), {-1, 4}},
      {gather(x, row) + index_select(x, row), {4, 8}},
      {gather_nd(x, picks), {2, 4, 3, -1}},
      {take_along_axis(x, picks, 1), {-1, 2}},
      {scatter(x, row, x), {3, -1, 3, -1}},
  };
  for (const auto& each : cases) EXPECT_EQ(Elements(each.first), each.second) << &each - cases;

  Handle changed = assign(x);
  const Handle alias = changed;
  divide_(put_along_axis_(fill_(changed, 8), picks, ones({2, 1}), 1), full({}, 2));
  EXPECT_EQ(Elements(alias), (Floats{4, 0.5, 0.5, 4}));
}

TEST(PaddleHeader, HasHalfPrecisionArithmeticAndTheFloatOverloadsOfC) {
  using Limits = std::numeric_limits<::phi::dtype::float16>;
  paddle::float16 sum(2048);
  sum += paddle::float16(1);  // Too fine for this size.
  EXPECT_EQ(sum * paddle::float16(2), 4096);
  EXPECT_EQ(Limits::lowest(), -65504);
  EXPECT_EQ(Limits::epsilon(), 1.0F / 1024);
  EXPECT_EQ(std::numeric_limits<paddle::bfloat16>::min(), FLT_MIN);
  EXPECT_EQ(paddle::full({1}, 3, Dtype::BFLOAT16).data<paddle::bfloat16>()[0], 3);
  EXPECT_EQ(::abs(::lerp(0.0F, -1.0F, 0.5F)), 0.5F);
}

TEST(PaddleMacros, DispatchByDtypeAndJoinTheirMessages) {
  const auto size = [](Dtype dtype) {
    return PD_DISPATCH_FLOATING_AND_INTEGRAL_TYPES(dtype, "size", ([] { return sizeof(data_t); }));
  };
  EXPECT_EQ(size(Dtype::INT16), 2);
  EXPECT_EQ(size(Dtype::FLOAT64), 8);
  EXPECT_TRUE(Refuses([&] { size(Dtype::FLOAT16); }, "size is not implemented for float16"));
  EXPECT_TRUE(Refuses([] { PD_CHECK(1 > 2); }, "1 > 2 does not hold.*extension_test.cc:[0-9]+"));
  EXPECT_TRUE(Refuses([] { PD_THROW("got ", 2, std::string(" "), Dtype::INT8); }, "got 2 int8"));
  EXPECT_TRUE(Refuses([] { PADDLE_THROW(::phi::errors::Fatal("no %s", Dtype::BOOL)); }, "no bool"));
}

Handles SumAttributes(const Handle& /*x*/, bool flag, const int& i, int64_t l, float f, double d,
                      const std::string& s, const Ints& is, const Longs& ls, const Floats& fs,
                      const std::vector<double>& ds, const Names& ss) {
  const double total = flag + i + l + f + d + s.size() + is[0] + ls[0] + fs[0] + ds[0] + ss.size();
  return {paddle::full({1}, total)};
}

TEST(PaddleOperator, TakesEveryTypeOfAttribute) {
#define NAME_FROM_MACRO sum_attributes
  PD_BUILD_OP(NAME_FROM_MACRO)
      .SetKernelFn(PD_KERNEL(SumAttributes))
      .Attrs({"flag:bool", " i : int ", "l: int64_t", "f: float", "d: double", "s: std::string",
              "is: std::vector< int >", "ls: std::vector<int64_t>", "fs: std::vector<float>",
              "ds: std::vector<double>", "ss: std::vector<std::string>"})
      .Outputs({"Out"})
      .Inputs({"X"});
  const AttributeMap attrs = {{"flag", true},    {"i", 2},           {"l", 4},
                              {"f", 8.0F},       {"d", 16.0},        {"s", std::string(32, 's')},
                              {"is", Ints{64}},  {"ls", Ints{128}},  {"fs", Floats{256}},
                              {"ds", Ints{512}}, {"ss", Names(1024)}};
  EXPECT_TRUE(TensorsMatch(RunUnary("sum_attributes", Iota({3}), attrs), Iota({1}, 2047), 0));
}

Handles WeightedSum(const Handles& xs, const paddle::optional<Handle>& weight) {
  Handle total = paddle::zeros_like(xs[0]);
  for (const Handle& x : xs) paddle::add_(total, x);
  return {weight ? total * weight.get() : total};
}

Handles WeightedSumGrad(const Handles& xs, const paddle::optional<Handle>& weight,
                        const Handle& out_grad) {
  Handles grads(xs.size(), weight ? out_grad * *weight : out_grad);
  grads.push_back(weight ? out_grad * WeightedSum(xs, paddle::none)[0] : Handle());
  return grads;
}

Shapes FirstShape(const Shapes& xs, const paddle::optional<Shape>& /*weight*/) { return {xs[0]}; }
Dtypes FirstDtype(const Dtypes& xs) { return {xs[0]}; }

TEST(PaddleOperator, TakesListsAndOptionalsAndGivesTheirGradients) {
  PD_BUILD_OP(weighted_sum)
      .Inputs({Vec("X"), Optional("W")})
      .Outputs({"Out"})
      .SetKernelFn(PD_KERNEL(WeightedSum))
      .SetInferShapeFn(PD_INFER_SHAPE(FirstShape))
      .SetInferDtypeFn(PD_INFER_DTYPE(FirstDtype));
  PD_BUILD_GRAD_OP(weighted_sum)
      .Inputs({Vec("X"), Optional("W"), Grad("Out")})
      .Outputs({Grad(Vec("X")), Grad(Optional("W"))})
      .SetKernelFn(PD_KERNEL(WeightedSumGrad));
  const auto test = [] {
    return OpTest("weighted_sum").Input("X", Random({2, 3}, 1)).Input("X", Random({2, 3}, 2));
  };
  test().CheckGrad();
  test().Input("W", Random({2, 3}, 3)).CheckGrad();

  // As Paddle's files name the slots.
  const OpDesc op("weighted_sum", {{"X@VECTOR", {"a", "a"}}, {"W@OPTIONAL", {"w"}}},
                  {{"Out", {"out"}}});
  const FeedMap feeds = {{"a", Iota({3})}, {"w", Iota({1}, 5)}};
  EXPECT_TRUE(TensorsMatch(RunTwice(op, feeds, {"out"})[0], Iota({3}, 0, 10)));
}

void AddInPlace(const Handle& x, paddle::optional<Handles>& others, const Handle& y) {
  auto* elements = const_cast<std::byte*>(static_cast<const std::byte*>(x.data()));
  std::memcpy(elements, (x + y).data(), x.numel() * paddle::SizeOf(x.dtype()));
  if (others) others->back() = others->back() + y;
}

Handles AddInPlaceGrad(Handle& out_grad) { return {out_grad}; }

TEST(PaddleOperator, WorksInPlaceOnCopiesOfItsInputs) {
  PD_BUILD_OP(add_in_place)
      .Inputs({"X", Optional(Vec("Z")), "Y"})
      .Outputs({"Out", Optional(Vec("ZOut"))})
      .SetInplaceMap({{"X", "Out"}, {Optional(Vec("Z")), Optional(Vec("ZOut"))}})
      .SetKernelFn(PD_KERNEL(AddInPlace));
  PD_BUILD_GRAD_OP(add_in_place)
      .Inputs({Grad("Out")})
      .Outputs({Grad("X"), Grad("Y")})
      .SetInplaceMap({{Grad("Out"), Grad("X")}})
      .SetKernelFn(PD_KERNEL(AddInPlaceGrad));
  const OpDesc op("add_in_place", {{"X", {"x"}}, {"Z", {"x", "y"}}, {"Y", {"y"}}},
                  {{"Out", {"out"}}, {"ZOut", {"z0", "z1"}}});
  const auto got = RunTwice(op, {{"x", Iota({3})}, {"y", Iota({3}, 1)}}, {"out", "z0", "z1", "x"});
  EXPECT_TRUE(TensorsMatch(got[0], Iota({3}, 1, 2)));
  EXPECT_TRUE(TensorsMatch(got[1], Iota({3})));
  EXPECT_TRUE(TensorsMatch(got[2], Iota({3}, 2, 2)));
  EXPECT_TRUE(TensorsMatch(got[3], Iota({3})));
  OpTest("add_in_place").Input("X", Random({4}, 1)).Input("Y", Random({4}, 2)).CheckGrad();
}

Handles WriteToInput(const Handle& x) {
  Handle rows = x.slice(1, 3);
  rows.data<float>()[0] += 10;
  return {rows};
}

void GivePrevious(const Handle& x, Handle* out) {
  static Handle previous = x;
  *out = std::exchange(previous, x);
}

TEST(PaddleOperator, MayWriteToReturnOrKeepAnInput) {
  PD_BUILD_OP(write_to_input).Inputs({"X"}).Outputs({"Out"}).SetKernelFn(PD_KERNEL(WriteToInput));
  PD_BUILD_OP(give_previous).Inputs({"X"}).Outputs({"Out"}).SetKernelFn(PD_KERNEL(GivePrevious));
  TestProgram program;
  DenseTensor weight = Iota({4});
  program.Fetch(program.Unary("write_to_input", program.Constant(weight)));
  const auto predictor = program.Deploy(/*optimize=*/false);
  Predict(predictor.get(), {});
  EXPECT_TRUE(TensorsMatch(Predict(predictor.get(), {})[0], Tensor<float>({2}, {11, 2})));

  const phi::api::Tensor shared(weight);
  phi::api::Call("give_previous", shared);
  weight.data<float>()[0] = 7;
  EXPECT_TRUE(TensorsMatch(phi::api::Call("give_previous", shared).dense(), Iota({4})));
}

Handles Positives(const Handle& x, const Shape& /*hint*/) {
  return {paddle::nonzero(paddle::greater_than(x, paddle::zeros_like(x)))};
}

Shapes MistakenShape(Shape x, Shape hint) {
  PD_CHECK(x[0] == hint[0], "X must have ", hint[0], " rows");
  return {{x[0] - 5}};
}

Dtypes Int64(Dtype /*x*/) { return {Dtype::INT64}; }

TEST(PaddleOperator, MayGiveOtherShapesThanItInferred) {
  PD_BUILD_OP(positives)
      .Inputs({"X"})
      .Outputs({"Out"})
      .Attrs({"hint: std::vector<int64_t>"})
      .SetKernelFn(PD_KERNEL(Positives))
      .SetInferShapeFn(PD_INFER_SHAPE(MistakenShape))
      .SetInferDtypeFn(PD_INFER_DTYPE(Int64));
  TestProgram program;
  const std::string found = program.Unary("positives", program.Input("x", 1), {{"hint", Ints{3}}});
  program.Fetch(program.Unary("transpose2", found, {{"axis", Ints{1, 0}}}));
  const auto predictor = program.Deploy();
  const auto run = [&](const DenseTensor& x) { return Predict(predictor.get(), {{"x", x}})[0]; };
  EXPECT_TRUE(TensorsMatch(run(Iota({3})), Tensor<int64_t>({1, 2}, {1, 2})));
  EXPECT_TRUE(TensorsMatch(run(Iota({3}, -5)), Tensor<int64_t>({1, 0}, {})));
  EXPECT_TRUE(Refuses([&] { run(Iota({4})); }, "X must have 3 rows.*in the InferShape at"));
}

Handles Scale(const Handle& x, bool twice) {
  return {twice ? x * 2 : x, twice ? paddle::full_like(x, 2) : Handle()};
}

Handles ScaleGrad(const paddle::optional<Handle>& factor, const Handle& out_grad) {
  return {factor ? out_grad * *factor : out_grad};
}

TEST(PaddleOperator, PassesAnUndefinedOutputToItsGradientAsNone) {
  PD_BUILD_OP(maybe_scale)
      .Inputs({"X"})
      .Outputs({"Out", Optional("Factor")})
      .Attrs({"twice: bool"})
      .SetKernelFn(PD_KERNEL(Scale));
  PD_BUILD_GRAD_OP(maybe_scale)
      .Inputs({Optional("Factor"), Grad("Out")})
      .Outputs({Grad("X")})
      .SetKernelFn(PD_KERNEL(ScaleGrad));
  for (const bool twice : {true, false}) {
    OpTest("maybe_scale").Input("X", Random({3}, 1)).Attr("twice", twice).CheckGrad();
  }
}

Handles Misbehave(const Handle& x, int how) {
  if (how == 0) return {x, x};
  if (how == 1) return {x.cast(Dtype::INT32)};
  if (how == 2) return {Handle()};
  throw std::out_of_range("too far");
}

TEST(PaddleOperator, ReportsAKernelThatMisbehaves) {
  PD_BUILD_OP(misbehave)
      .Inputs({"X"})
      .Outputs({"Out"})
      .Attrs({"how: int"})
      .SetKernelFn(PD_KERNEL(Misbehave));
  const char* const patterns[] = {"returned 2 results, but the outputs .Out. need 1",
                                  "gave int32.2. for the output Out, which must be float32",
                                  "gave no memory for the output Out",
                                  "too far.*in the kernel at .*extension_test.cc:[0-9]+"};
  for (int how = 0; how < 4; ++how) {
    EXPECT_TRUE(Refuses([&] { RunUnary("misbehave", Iota({2}), {{"how", how}}); }, patterns[how]));
  }
}

// `change` spoils a sound declaration, in a library of its own.
#define EXPECT_REFUSED(change, pattern)                \
  EXPECT_TRUE(Refuses(                                 \
      [] {                                             \
        phi::RegistryTransaction library;              \
        PD_BUILD_OP(spoiled)                           \
            .Inputs({"X"})                             \
            .Outputs({"Out"})                          \
            .Attrs({"how: int"})                       \
            .SetKernelFn(PD_KERNEL(Misbehave)) change; \
        library.Commit();                              \
      },                                               \
      pattern ".*in operator spoiled.* at .*extension_test.cc:[0-9]+"))

TEST(PaddleOperator, IsRefusedAtLoadIfAFunctionDisagreesWithItsDeclaration) {
  EXPECT_REFUSED(.Attrs({"how: float"}),
                 "argument 1 of the kernel at .* int, .* how, of type float");
  EXPECT_REFUSED(.Attrs({}), "argument 1 .* but the declaration has nothing there");
  EXPECT_REFUSED(.Attrs({"how: int", "why: bool"}), "attribute why is declared, but the kernel");
  EXPECT_REFUSED(.Attrs({"how: size_t"}), "attribute how has the type size_t");
  EXPECT_REFUSED(.Attrs({"how"}), "must be \"name: type\"");
  EXPECT_REFUSED(.Inputs({"X", "Y"}), "input Y is declared, but the kernel");
  EXPECT_REFUSED(.Inputs({"X", "X"}), "X is declared twice");
  EXPECT_REFUSED(.Inputs({}), "argument 0 .* is an input, .* has the attribute how");
  EXPECT_REFUSED(.Inputs({Vec("X")}), "has X, a list of inputs");
  EXPECT_REFUSED(.Inputs({Optional("X")}), "has X, an optional input");
  EXPECT_REFUSED(.SetInplaceMap({{"Y", "Out"}}), "has no input Y");
  EXPECT_REFUSED(.SetInferShapeFn(PD_INFER_SHAPE(MistakenShape)), "InferShape .* how, of type int");
  EXPECT_REFUSED(.Attrs({}).Outputs({"Out", "More"}).SetKernelFn(PD_KERNEL(GivePrevious)),
                 "returns void, but the output More");
  EXPECT_REFUSED(; PD_BUILD_GRAD_OP(spoiled)
                       .Inputs({Grad("Typo")})
                       .Outputs({Grad("X")})
                       .SetKernelFn(PD_KERNEL(WriteToInput)),
                   "Typo@GRAD is not an input, an output or the gradient of an output");
  EXPECT_FALSE(framework::OpInfoMap::Instance().Has("spoiled"));
}

}  // namespace
}  // namespace skiff::testing
