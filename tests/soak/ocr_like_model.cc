#include <cmath>
#include <random>

#include "skiff/framework/builder/program_builder.h"
#include "tests/soak/soak.h"

namespace skiff::testing {
namespace {

using framework::AttributeMap;
using Ints = std::vector<int>;
using Name = std::string;

class Layers : public framework::ProgramBuilder {
 public:
  Name Weight(const phi::DDim& dims, float low, float high) {
    std::vector<float> elements(dims.Product());
    for (float& element : elements) element = std::uniform_real_distribution(low, high)(engine_);
    return Parameter(phi::Format("w%d", weights_++), phi::MakeTensor(dims, elements));
  }

  Name Unary(const char* type, const Name& x, AttributeMap attrs = {}) {
    return Op(type, {{"X", {x}}}, std::move(attrs));
  }
  Name Binary(const char* type, const Name& x, const Name& y) {
    return Op(type, {{"X", {x}}, {"Y", {y}}});
  }

  Name Conv(const Name& x, int64_t outputs, int window, int stride = 1, int groups = 1) {
    const int64_t inputs = Var(x).GetShape()[1] / groups;
    const float bound = 2 / std::sqrt(static_cast<float>(inputs * window * window));
    return Op(
        "conv2d",
        {{"Input", {x}}, {"Filter", {Weight({outputs, inputs, window, window}, -bound, bound)}}},
        {{"strides", Ints(2, stride)}, {"paddings", Ints(2, window / 2)}, {"groups", groups}});
  }

  Name NormAndActivate(const Name& x) {
    framework::VariableNameMap inputs = {{"X", {x}}};
    const phi::DDim dims = {Var(x).GetShape()[1]};
    for (const char* slot : {"Scale", "Variance"}) inputs[slot] = {Weight(dims, 0.5, 1.5)};
    for (const char* slot : {"Bias", "Mean"}) inputs[slot] = {Weight(dims, -0.2, 0.2)};
    return Unary("hard_swish", Op("batch_norm", inputs, {{"is_test", true}}));
  }

  Name Average(const Name& x, const phi::IntArray& bins) {
    return Unary("pool2d", x, {{"pooling_type", "avg"}, {"adaptive", true}, {"ksize", bins}});
  }

 private:
  std::mt19937 engine_{0};
  int weights_ = 0;
};

}  // namespace

framework::Model OcrLikeModel() {
  Layers net;
  const Name half = net.NormAndActivate(net.Conv(net.Data("x", {-1, 3, -1, -1}), 16, 3, 2));
  Name quarter = net.NormAndActivate(net.Conv(half, 16, 3, 2, /*groups=*/16));
  quarter = net.NormAndActivate(net.Conv(quarter, 16, 1));
  const Name gate = net.Unary("hard_sigmoid", net.Conv(net.Average(quarter, {1, 1}), 16, 1));
  quarter = net.Conv(net.Binary("elementwise_mul", quarter, gate), 16, 3);

  const Name enlarged = net.Unary("nearest_interp_v2", quarter,
                                  {{"scale", std::vector<float>{2, 2}},
                                   {"interp_method", "nearest"},
                                   {"align_corners", false}});
  const Name merged = net.Binary("elementwise_add", half, enlarged);
  net.Fetch(net.Unary("sigmoid",
                      net.Op("conv2d_transpose",
                             {{"Input", {merged}}, {"Filter", {net.Weight({16, 1, 2, 2}, -1, 1)}}},
                             {{"strides", Ints{2, 2}}})));

  Name steps = net.Unary("reshape2", net.Average(quarter, {1, 2}), {{"shape", Ints{0, 0, -1}}});
  steps = net.Unary("transpose2", steps, {{"axis", Ints{0, 2, 1}}});
  net.Fetch(net.Unary("softmax", net.Binary("matmul_v2", steps, net.Weight({16, 37}, -1, 1))));

  const Name is_text =
      net.Binary("greater_than", net.Conv(quarter, 1, 1), net.Weight({1}, 0.01, 0.02));
  net.Fetch(net.Op("where_index", {{"Condition", {is_text}}}));
  return net.TakeModel();
}

}  // namespace skiff::testing
