#include "tests/operators/fusion/random_program.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <numbers>

#include "tests/support/dice.h"

namespace skiff::testing {
namespace {

// The order in which a call's arguments are evaluated differs between compilers, so no call here
// has two arguments that each roll the dice or add to the program. Braces do fix the order.

// Its declared sizes are those for the smaller image. A window that fits there fits in the larger.
struct Image {
  std::string name;
  int grid;  // Images that share it have one batch, height and width, whatever the input's are.
};

struct Window {
  int height = 1;
  int width = 1;
  int groups = 1;
  AttributeMap attrs = {};
  bool keeps_size = true;
};

class Author {
 public:
  Author(uint32_t seed, TestProgram* program) : dice_(seed), p_(*program) {}

  std::array<FeedMap, 2> Write() {
    // Only in a large one is there work enough for threads to share.
    const bool large = dice_.OneIn(6);
    wide_ = !large && dice_.OneIn(12);
    const int least = large ? 14 : 1;
    const DDim small{dice_.Between(1, 2), dice_.OneIn(2) ? 3 : Channels(), least + dice_.Below(12),
                     least + dice_.Below(20)};
    const DDim other{dice_.Between(1, 3), small[1], small[2] + dice_.Between(1, 4),
                     small[3] + dice_.Below(6)};
    images_ = {{p_.Data("x", small), grids_++}};
    most_pixels_ = large ? 1024 : wide_ ? 128 : 256;

    for (int blocks = dice_.Between(2, 5); blocks > 0; --blocks) {
      const Image x = dice_.OneIn(4) ? dice_.OneOf(images_) : images_.back();
      Block(Shrunk(x, most_pixels_));
    }
    Fetch(images_.back().name);

    std::array<FeedMap, 2> feeds = {{{{"x", Random(small, 1)}}, {{"x", Random(other, 2)}}}};
    if (dice_.OneIn(2)) std::swap(feeds[0], feeds[1]);
    return feeds;
  }

 private:
  // Single operators. Any result may be fetched, so that no pass can fuse it away.

  std::string Op(const std::string& type, framework::VariableNameMap inputs,
                 AttributeMap attrs = {}) {
    return MayFetch(p_.Op(type, std::move(inputs), std::move(attrs)));
  }
  std::string MayFetch(const std::string& name) {
    if (dice_.OneIn(30)) Fetch(name);
    return name;
  }
  void Fetch(const std::string& name) {
    if (std::ranges::count(fetched_, name) == 0) p_.Fetch(fetched_.emplace_back(name));
  }
  std::string Unary(const std::string& type, const std::string& x, AttributeMap attrs = {}) {
    return Op(type, {{"X", {x}}}, std::move(attrs));
  }
  std::string Binary(const std::string& type, const std::string& x, const std::string& y,
                     int axis = -1) {
    return Op("elementwise_" + type, {{"X", {x}}, {"Y", {y}}}, {{"axis", axis}});
  }
  std::string EitherWay(const std::string& type, const std::string& x, const std::string& y) {
    return dice_.OneIn(2) ? Binary(type, x, y) : Binary(type, y, x);
  }
  std::string Scale(const std::string& x, float scale, float bias = 0) {
    return Unary("scale", x, {{"scale", scale}, {"bias", bias}});
  }
  std::string Reshape(const std::string& x, const Ints& shape) {
    return Unary("reshape2", x, {{"shape", shape}});
  }
  std::string Transpose(const std::string& x, const Ints& axes) {
    return Unary("transpose2", x, {{"axis", axes}});
  }

  DDim Dims(const std::string& x) const { return p_.Var(x).GetShape(); }
  int ChannelsOf(const Image& x) const { return static_cast<int>(Dims(x.name)[1]); }
  // On and beside each multiple of a vector's width, and a panel's.
  int Channels() {
    if (wide_ && dice_.OneIn(2)) return dice_.OneOf<int>({80, 97, 128, 160, 257});
    return dice_.OneOf<int>({1, 2, 3, 4, 5, 7, 8, 9, 12, 15, 16, 17, 18, 24, 31, 32, 33, 48, 65});
  }
  int DivisorOf(int number) {
    Ints divisors;
    for (int i = 1; i <= number; ++i) {
      if (number % i == 0) divisors.push_back(i);
    }
    return dice_.OneOf(divisors);
  }
  // Mostly the number that a pattern needs.
  float Nearly(float number) { return dice_.OneIn(10) ? number * 1.125F : number; }

  // Of `terms` products to a sum. It may be one that another operator has.
  std::string Weights(const DDim& dims, int64_t terms) {
    std::string& known = weights_[{dims.ToVector(), terms}];
    const float bound = std::sqrt(3.0F / static_cast<float>(terms));
    if (known.empty() || dice_.OneIn(2)) known = p_.Weight(dims, -bound, bound);
    return known;
  }

  // What follows a convolution or a product. The channels are axis 1 of an image, or else the last.

  std::string Affine(const std::string& x) {
    const DDim dims = Dims(x);
    const bool is_image = dims.size() == 4;
    const int64_t channels = is_image ? dims[1] : dims.back();
    const char* layout = is_image ? "NCHW" : "NHWC";
    switch (dice_.Below(8)) {
      case 0:
        return MayFetch(p_.BatchNorm(x, channels, {{"data_layout", layout}}));
      case 1:
        return Op(
            "affine_channel",
            {{"X", {x}}, {"Scale", {p_.Weight({channels})}}, {"Bias", {p_.Weight({channels})}}},
            {{"data_layout", layout}});
      case 2:
        return Unary("scale", x,
                     {{"scale", dice_.OneOf<float>({1, 1, 0.5, -1.25, 0})},
                      {"bias", dice_.OneOf<float>({0, 0, 0.25})},
                      {"bias_after_scale", dice_.OneIn(2)}});
      case 3:
        if (dice_.OneIn(2)) return Unary("assign", x);
        return Unary("dropout", x,
                     {{"is_test", true},
                      {"dropout_prob", 0.25F},
                      {"dropout_implementation",
                       dice_.OneIn(2) ? "upscale_in_train" : "downgrade_in_infer"}});
      default:
        return WithConstant(x, channels, is_image);
    }
  }

  std::string WithConstant(const std::string& x, int64_t channels, bool is_image) {
    const auto type = dice_.OneOf<std::string>({"add", "add", "add", "sub", "mul", "div"});
    const auto numbers = [&](const DDim& dims) { return p_.Weight(dims, 0.75, 1.5); };
    std::string operand;
    if (dice_.OneIn(4)) {
      operand = numbers(dice_.OneIn(2) ? DDim{} : DDim{1});
    } else if (!is_image) {
      operand = numbers({channels});
    } else if (dice_.OneIn(3)) {
      return Binary(type, x, numbers({channels}), 1);
    } else if (dice_.OneIn(2)) {
      operand = numbers({channels, 1, 1});
    } else {
      operand = Reshape(numbers({channels}), {1, -1, 1, 1});
    }
    return type == "div" ? Binary(type, x, operand) : EitherWay(type, x, operand);
  }

  std::string Activation(const std::string& x) {
    switch (dice_.Below(8)) {
      case 0:
        return SpelledOutActivation(x);
      case 1:
        return Unary("clip", x, {{"min", -0.5F}, {"max", 0.75F}});
      case 2:
        return Unary("gelu", x, {{"approximate", dice_.OneIn(2)}});
      case 3:
        return Unary("relu", x);
      default:
        return Unary(dice_.OneOf<std::string>({"relu6", "hard_swish", "hard_sigmoid", "sigmoid",
                                               "swish", "silu", "tanh", "leaky_relu", "elu"}),
                     x);
    }
  }

  std::string SpelledOutActivation(const std::string& x) {
    switch (dice_.Below(4)) {
      case 0:
        return EitherWay("mul", x, Unary("sigmoid", Scale(x, Nearly(1))));
      case 1:
        return EitherWay("mul", x, Unary("hard_sigmoid", x, {{"slope", Nearly(1.0F / 6)}}));
      case 2: {
        const auto gated = EitherWay("mul", x, Unary("relu6", Scale(x, 1, Nearly(3))));
        return Scale(gated, Nearly(1.0F / 6));
      }
      default: {
        const auto erf = Unary("erf", Scale(x, Nearly(1 / std::numbers::sqrt2_v<float>)));
        return Scale(EitherWay("mul", x, Scale(erf, 1, Nearly(1))), 0.5);
      }
    }
  }

  // An earlier image that can be added to `x`, or an average that broadcasts over it.
  std::string Addend(const Image& x) {
    std::vector<Image> alike;
    std::ranges::copy_if(images_, std::back_inserter(alike), [&](const Image& each) {
      return each.grid == x.grid && (ChannelsOf(each) == ChannelsOf(x) || ChannelsOf(each) == 1);
    });
    std::string addend = alike.empty() ? x.name : dice_.OneOf(alike).name;
    if (!dice_.OneIn(5)) return addend;
    return Unary("reduce_mean", addend,
                 {{"dim", Ints{dice_.OneOf<int>({0, 2, 3})}}, {"keep_dim", true}});
  }

  // Mostly in the order of a fused epilogue. Later blocks may read the result.
  Image Finished(Image x) {
    while (dice_.OneIn(2)) x.name = Affine(x.name);
    if (dice_.OneIn(3)) x.name = EitherWay("add", x.name, Addend(x));
    if (!dice_.OneIn(3)) x.name = Activation(x.name);
    if (dice_.OneIn(4)) x.name = Affine(x.name);
    if (dice_.OneIn(10)) x.name = EitherWay("add", x.name, Addend(x));
    return images_.emplace_back(x);
  }

  // Convolutions.

  static Window Square(int side, int groups = 1) {
    return {side, side, groups, {{"paddings", Ints{side / 2, side / 2}}}};
  }

  Window AnyWindow(const Image& x, int groups) {
    Window window{dice_.OneOf<int>({1, 2, 3, 3, 5}), dice_.OneOf<int>({1, 2, 3, 3, 5, 7}), groups};
    window.keeps_size = false;
    const int stride = dice_.Between(1, 3);
    window.attrs["strides"] = Ints{dice_.OneIn(4) ? 1 : stride, dice_.OneIn(4) ? 2 : stride};
    if (dice_.OneIn(4)) {
      window.attrs["padding_algorithm"] = "SAME";
      return window;
    }
    const Ints dilations{dice_.OneOf<int>({1, 1, 1, 2}), dice_.OneOf<int>({1, 1, 1, 2, 3})};
    Ints paddings;
    for (const int axis : {0, 1}) {
      const int extent = ((axis == 0 ? window.height : window.width) - 1) * dilations[axis] + 1;
      const int before = dice_.Below(4);
      const int lacking = extent - before - static_cast<int>(Dims(x.name)[2 + axis]);
      paddings.insert(paddings.end(), {before, std::max(dice_.Below(3), lacking)});
    }
    window.attrs.insert({{"dilations", dilations}, {"paddings", paddings}});
    return window;
  }

  Image Conv(const Image& x, int channels, Window window) {
    const int64_t inputs = ChannelsOf(x) / window.groups;
    const auto filter = Weights({channels, inputs, window.height, window.width},
                                inputs * window.height * window.width);
    window.attrs["groups"] = window.groups;
    return {Convolved(inputs == 1 ? "depthwise_conv2d" : "conv2d", x, filter, window.attrs),
            window.keeps_size ? x.grid : grids_++};
  }

  Image TransposedConv(const Image& x, int channels, Window window) {
    const int64_t inputs = ChannelsOf(x);
    const auto filter = Weights({inputs, channels / window.groups, window.height, window.width},
                                inputs / window.groups * window.height);
    window.attrs["groups"] = window.groups;
    return {Convolved("conv2d_transpose", x, filter, window.attrs), grids_++};
  }

  std::string Convolved(const std::string& type, const Image& x, const std::string& filter,
                        AttributeMap attrs) {
    const bool channels_last = dice_.OneIn(15);
    if (channels_last) attrs["data_format"] = "NHWC";
    const auto input = channels_last ? Transpose(x.name, {0, 2, 3, 1}) : x.name;
    const auto output = Op(type, {{"Input", {input}}, {"Filter", {filter}}}, attrs);
    if (dice_.OneIn(12)) {
      const std::string grad = output + "_input_grad";
      framework::VariableNameMap grads = {{"Input@GRAD", {grad}}, {"Filter@GRAD", {grad + "_w"}}};
      p_.AppendOp({type + "_grad",
                   {{"Input", {input}}, {"Filter", {filter}}, {"Output@GRAD", {output}}},
                   grads,
                   attrs});
      for (const auto& [slot, names] : grads) Fetch(names[0]);
    }
    return channels_last ? Transpose(output, {0, 3, 1, 2}) : output;
  }

  Image Pointwise(const Image& x, int channels) { return Conv(x, channels, Square(1)); }

  Image Depthwise(const Image& x) {
    const int channels = ChannelsOf(x);
    const Window window =
        dice_.OneIn(2) ? Square(dice_.OneOf<int>({3, 5}), channels) : AnyWindow(x, channels);
    return Conv(x, dice_.OneIn(8) && channels < 32 ? 2 * channels : channels, window);
  }

  Image Enlarged(const Image& x, int channels, int scale) {
    return TransposedConv(x, channels, {scale, scale, 1, {{"strides", Ints{scale, scale}}}});
  }

  Image Shrunk(Image x, int64_t most_pixels) {
    while (Dims(x.name).Product(2, 4) > most_pixels) {
      x = {Unary("pool2d", x.name,
                 {{"pooling_type", dice_.OneIn(2) ? "max" : "avg"},
                  {"ksize", Ints{3, 3}},
                  {"strides", Ints{2, 2}},
                  {"paddings", Ints{1, 1}}}),
           grids_++};
    }
    return x;
  }

  // Blocks, as networks have them.

  void Block(const Image& x) {
    const int channels = Channels();
    switch (dice_.Below(14)) {
      case 0:
        return void(Finished(Conv(x, dice_.OneIn(2) ? ChannelsOf(x) : channels, Square(3))));
      case 1:
        return void(Finished(Conv(x, channels, AnyWindow(x, 1))));
      case 2:
        return Grouped(x);
      case 3:
        return TwoPointwise(x, channels);
      case 4:
      case 5:
        return InvertedResidual(x, channels);
      case 6:
        return Decoder(Shrunk(x, most_pixels_ / 4), channels);
      case 7:
        return void(Finished(Excited(Finished(Pointwise(x, channels)))));
      case 8:
        return PyramidSum(x, channels);
      case 9:
        return PyramidConcat(x, channels);
      case 10:
        return Shuffle(x);
      case 11:
        return DenseLayer(x, channels);
      default:
        return Transformer(Shrunk(x, most_pixels_ / 8));
    }
  }

  void Grouped(const Image& x) {
    const int groups = DivisorOf(ChannelsOf(x));
    const int channels = groups * dice_.Between(1, std::max(40 / groups, 1));
    Finished(Conv(x, channels, AnyWindow(x, groups)));
  }

  void TwoPointwise(const Image& x, int channels) {
    Image between = Pointwise(x, Channels());
    if (dice_.OneIn(2)) between.name = Affine(between.name);
    Finished(Pointwise(between, channels));
  }

  void InvertedResidual(const Image& x, int channels) {
    Image y = dice_.OneIn(4) ? x : Finished(Conv(x, channels, Square(dice_.OneOf<int>({1, 1, 3}))));
    do {
      y = Finished(Depthwise(y));
      y = Finished(Pointwise(y, dice_.OneIn(2) ? ChannelsOf(x) : Channels()));
    } while (dice_.OneIn(4));
  }

  void Decoder(const Image& x, int channels) {
    if (dice_.OneIn(2)) {
      const Image y = Finished(Enlarged(x, channels, dice_.Between(1, 2)));
      if (dice_.OneIn(2)) Finished(Enlarged(y, dice_.Between(1, 3), 2));
      return;
    }
    Window window{dice_.Between(2, 4), dice_.Between(2, 4), DivisorOf(ChannelsOf(x))};
    const Ints strides{dice_.Between(1, 3), dice_.Between(1, 3)};
    window.attrs = {{"strides", strides},
                    {"dilations", Ints{dice_.Between(1, 2), dice_.Between(1, 2)}},
                    {"paddings", Ints{dice_.Below(2), 0, 0, dice_.Below(2)}},
                    {"output_padding", Ints{dice_.Below(strides[0]), dice_.Below(strides[1])}}};
    Finished(TransposedConv(x, window.groups * std::max(channels / window.groups, 1), window));
  }

  // Squeeze-excite, with or without its shortcut.
  Image Excited(const Image& x) {
    Image gate{Unary("pool2d", x.name,
                     {{"pooling_type", "avg"}, {"ksize", Ints{1, 1}}, {"adaptive", true}}),
               grids_++};
    gate = Pointwise(gate, Channels());
    gate.name = Unary("relu", gate.name);
    gate = Pointwise(gate, dice_.OneIn(8) ? 1 : ChannelsOf(x));
    const auto gated = EitherWay("mul", x.name, Unary("hard_sigmoid", gate.name));
    return {dice_.OneIn(3) ? gated : EitherWay("add", gated, dice_.OneIn(6) ? Addend(x) : x.name),
            x.grid};
  }

  std::string Upsampled(const Image& x, int scale) {
    return Unary("nearest_interp_v2", x.name,
                 {{"scale", Floats(2, static_cast<float>(scale))},
                  {"interp_method", dice_.OneIn(10) ? "bilinear" : "nearest"},
                  {"align_corners", dice_.OneIn(10)}});
  }

  void PyramidSum(const Image& x, int channels) {
    const int scale = dice_.OneOf<int>({2, 2, 3, 4});
    const Image low = Shrunk(x, most_pixels_ / scale / scale);
    Image full = Finished(Enlarged(low, channels, scale));
    if (dice_.OneIn(2)) full = Excited(full);
    Finished({EitherWay("add", full.name, Upsampled(Pointwise(low, channels), scale)), full.grid});
  }

  void PyramidConcat(const Image& x, int channels) {
    const int scale = dice_.OneOf<int>({2, 4, 4, 8});
    const Image low = Shrunk(x, most_pixels_ / scale / scale);
    const Image full = Finished(Enlarged(low, Channels(), scale));
    Names parts = {Upsampled(Pointwise(low, dice_.Between(14, 20)), scale)};
    if (scale > 2 && dice_.OneIn(2)) {
      parts.push_back(Upsampled(Enlarged(low, dice_.Between(1, 9), 2), scale / 2));
    }
    parts.insert(parts.begin() + dice_.Below(parts.size() + 1), full.name);
    const Image joined{Op("concat", {{"X", parts}}, {{"axis", 1}}), full.grid};
    do {
      Finished(Conv(joined, channels, Square(dice_.OneOf<int>({1, 3}))));
    } while (dice_.OneIn(4));
  }

  void Shuffle(const Image& x) {
    const int channels = ChannelsOf(x);
    const int groups = DivisorOf(channels);
    const auto shape = Op("shape", {{"Input", {x.name}}});
    const auto size = [&](int axis) {
      return Op("slice", {{"Input", {shape}}},
                {{"axes", Ints{0}}, {"starts", Ints{axis}}, {"ends", Ints{axis + 1}}});
    };
    const auto number = [&](int value) { return p_.Constant(Tensor<int>({1}, {value})); };
    const auto grouped = Op(
        "reshape2",
        {{"X", {x.name}},
         {"ShapeTensor", {size(0), number(groups), number(channels / groups), size(2), size(3)}}});
    const auto turned =
        Transpose(grouped, dice_.OneIn(6) ? Ints{0, 3, 1, 4, 2} : Ints{0, 2, 1, 3, 4});
    const auto shuffled =
        Op("reshape2",
           {{"X", {turned}}, {"ShapeTensor", {size(0), number(channels), size(2), size(3)}}});
    // The builder cannot see the sizes that tensors give.
    p_.mutable_program()->MutableBlock(0)->Var(shuffled)->SetShape(Dims(x.name));
    Finished({shuffled, x.grid});
  }

  void DenseLayer(const Image& x, int channels) {
    auto normed = MayFetch(p_.BatchNorm(x.name, ChannelsOf(x)));
    if (dice_.OneIn(4)) normed = Affine(normed);
    const Image grown = Pointwise({Unary("relu", normed), x.grid}, std::min(channels, 17));
    Finished({Op("concat", {{"X", {x.name, grown.name}}}, {{"axis", 1}}), x.grid});
  }

  // Sequences, [N, positions, features].

  std::string Linear(const std::string& x, int64_t features) {
    const int64_t depth = Dims(x).back();
    const bool transposed = dice_.OneIn(4);
    const auto weights = Weights(transposed ? DDim{features, depth} : DDim{depth, features}, depth);
    std::string y;
    if (transposed || dice_.OneIn(2)) {
      y = Product(x, weights, transposed);
    } else if (dice_.OneIn(2)) {
      y = Op("mul", {{"X", {x}}, {"Y", {weights}}}, {{"x_num_col_dims", 2}});
    } else {
      y = Op("fc", {{"Input", {x}}, {"W", {weights}}, {"Bias", {p_.Weight({features})}}},
             {{"in_num_col_dims", 2}, {"activation_type", dice_.OneIn(2) ? "relu" : ""}});
    }
    return dice_.OneIn(2) ? Affine(y) : y;
  }

  std::string Product(const std::string& x, const std::string& y, bool transposed) {
    const framework::VariableNameMap operands = {{"X", {x}}, {"Y", {y}}};
    if (dice_.OneIn(2)) return Op("matmul_v2", operands, {{"trans_y", transposed}});
    return Op("matmul", operands, {{"transpose_Y", transposed}, {"alpha", Nearly(1)}});
  }

  std::string SpelledOutLayerNorm(const std::string& x) {
    const auto mean = [&](const std::string& rows) {
      return Unary(
          "reduce_mean", rows,
          {{"dim", Ints{dice_.OneOf<int>({-1, -1, -1, -1, 2, 2, 2, 1})}}, {"keep_dim", true}});
    };
    const auto centred = Binary("sub", x, mean(x));
    const auto squares = dice_.OneIn(2) ? Unary("pow", centred, {{"factor", 2.0F}})
                                        : Binary("mul", centred, centred);
    const auto average = mean(squares);
    const auto variance = Scale(average, Nearly(1), 0.125);
    auto y = dice_.OneIn(2) ? Binary("div", centred, Unary("sqrt", variance))
                            : Binary("mul", centred, Unary("rsqrt", variance));
    for (const char* type : {"mul", "add"}) {
      if (!dice_.OneIn(4)) y = Binary(type, y, p_.Weight({dice_.OneIn(6) ? 1 : Dims(x).back()}));
    }
    return y;
  }

  // q, k and v, each [N, heads, positions, depth].
  Names Heads(const std::string& x, int heads, int depth) {
    Names parts;
    if (dice_.OneIn(2)) {
      while (parts.size() < 3) {
        const auto projected = Linear(x, int64_t{heads} * depth);
        parts.push_back(Transpose(Reshape(projected, {0, 0, heads, depth}), {0, 2, 1, 3}));
      }
      return parts;
    }
    const auto all = Transpose(
        Reshape(Linear(x, int64_t{3} * heads * depth), {0, 0, 3, heads, depth}), {2, 0, 3, 1, 4});
    for (const int part : {0, 1, 2}) {
      parts.push_back(Op("slice", {{"Input", {all}}},
                         {{"axes", Ints{0}},
                          {"starts", Ints{part}},
                          {"ends", Ints{part + 1}},
                          {"decrease_axis", Ints{0}}}));
    }
    return parts;
  }

  std::string Attention(const std::string& x) {
    const int heads = dice_.Between(1, 3);
    const int depth = dice_.OneOf<int>({1, 3, 4, 8, 15, 16, 17, 33});
    const Names qkv = Heads(x, heads, depth);
    const float scale = 0.5F / std::sqrt(static_cast<float>(depth));
    const bool scales_queries = dice_.OneIn(2);
    const auto q = scales_queries ? Scale(qkv[0], scale) : qkv[0];
    auto scores = dice_.OneIn(2) ? Product(q, qkv[1], true)
                                 : Product(q, Transpose(qkv[1], {0, 1, 3, 2}), false);
    if (!scales_queries) scores = Scale(scores, scale, dice_.OneIn(8) ? 1 : 0);
    if (dice_.OneIn(2)) {  // A number for each key, or for each query.
      const auto numbers = Unary("reduce_mean", x, {{"dim", Ints{2}}});
      const auto mask = Reshape(numbers, dice_.OneIn(4) ? Ints{0, 1, -1, 1} : Ints{0, 1, 1, -1});
      scores = EitherWay("add", scores, mask);
    }
    auto weights = Unary("softmax", scores, {{"axis", dice_.OneIn(8) ? 2 : -1}});
    if (dice_.OneIn(3)) weights = Unary("dropout", weights, {{"is_test", true}});
    const auto mixed = Transpose(Product(weights, qkv[2], false), {0, 2, 1, 3});
    return Reshape(mixed, {0, 0, heads * depth});
  }

  void Transformer(const Image& image) {
    auto x = Transpose(Reshape(image.name, {0, ChannelsOf(image), -1}), {0, 2, 1});
    if (!dice_.OneIn(4)) x = Linear(x, Channels());
    const int64_t features = Dims(x).back();
    for (int layers = dice_.Between(1, 2); layers > 0; --layers) {
      auto y = dice_.OneIn(3) ? x : SpelledOutLayerNorm(x);
      y = dice_.OneIn(3) ? Activation(Linear(y, Channels())) : Attention(y);
      x = EitherWay("add", x, Linear(y, features));
    }
    Fetch(x);
  }

  Dice dice_;
  TestProgram& p_;
  std::vector<Image> images_;
  std::map<std::pair<Longs, int64_t>, std::string> weights_;
  Names fetched_;
  int grids_ = 0;
  int64_t most_pixels_ = 0;
  bool wide_ = false;  // It has channels enough for a product to take several passes.
};

}  // namespace

RandomProgram DrawProgram(uint32_t seed) {
  RandomProgram drawn;
  drawn.feeds = Author(seed, &drawn.program).Write();
  return drawn;
}

}  // namespace skiff::testing
