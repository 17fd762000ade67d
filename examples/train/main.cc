// Builds the demo's digit classifier, trains it, and saves it.
#include <algorithm>
#include <cmath>
#include <cstdio>
#include <stdexcept>

#include "skiff/framework/builder/program_builder.h"
#include "skiff/framework/inference/predictor.h"
#include "skiff/framework/io/npy.h"
#include "skiff/framework/training/classifier_loss.h"
#include "skiff/framework/training/trainer.h"

namespace {

namespace framework = skiff::framework;
using skiff::phi::DataType;
using skiff::phi::DDim;
using skiff::phi::DenseTensor;
using Ints = std::vector<int>;

constexpr int kDigits = 10;
constexpr int kHeldOut = 300;
constexpr int kEpochs = 12;

class Network : public framework::ProgramBuilder {
 public:
  // Returns the name of the probabilities.
  std::string Build() {
    std::string x = Data("image", {-1, 1, 8, 8});
    x = ReluAndPool(BatchNorm(Conv(x, 1, 16), 16));
    x = ReluAndPool(AddBias(Conv(x, 16, 32), 32));
    x = Op("flatten_contiguous_range", {{"X", {x}}}, {{"stop_axis", 3}});
    x = Op("matmul_v2", {{"X", {x}}, {"Y", {Weight({128, kDigits}, 128)}}});
    x = Op("softmax", {{"X", {AddBias(x, kDigits)}}});
    Fetch(x);
    return x;
  }

 private:
  // Initialisers are operators too. Each runs here, in a program of its own.
  std::string Initialized(const char* initializer, const DDim& dims,
                          framework::AttributeMap attrs) {
    attrs["shape"] = dims.ToVector();
    attrs["seed"] = ++parameters_;
    ProgramBuilder startup;
    startup.Fetch(startup.Op(initializer, {}, attrs));
    return Parameter("parameter_" + std::to_string(parameters_),
                     framework::Executor().Run(startup.program(), startup.parameters(), {})[0]);
  }
  std::string Weight(const DDim& dims, int inputs) {
    return Initialized("gaussian_random", dims, {{"std", std::sqrt(2.0 / inputs)}});
  }
  std::string Filled(int size, float value) {
    return Initialized("fill_constant", {size}, {{"value", value}});
  }

  std::string Conv(const std::string& x, int from, int to) {
    return Op("conv2d", {{"Input", {x}}, {"Filter", {Weight({to, from, 3, 3}, 9 * from)}}},
              {{"paddings", Ints{1, 1}}});
  }
  std::string AddBias(const std::string& x, int channels) {
    return Op("elementwise_add", {{"X", {x}}, {"Y", {Filled(channels, 0)}}}, {{"axis", 1}});
  }
  std::string ReluAndPool(const std::string& x) {
    return Op("pool2d", {{"X", {Op("relu", {{"X", {x}}})}}},
              {{"pooling_type", "max"}, {"ksize", Ints{2, 2}}, {"strides", Ints{2, 2}}});
  }
  std::string BatchNorm(const std::string& x, int channels) {
    const std::string mean = Filled(channels, 0);
    const std::string variance = Filled(channels, 1);
    AppendOp({"batch_norm",
              {{"X", {x}},
               {"Scale", {Filled(channels, 1)}},
               {"Bias", {Filled(channels, 0)}},
               {"Mean", {mean}},
               {"Variance", {variance}}},
              {{"Y", {x + ".normalized"}}, {"MeanOut", {mean}}, {"VarianceOut", {variance}}}});
    return x + ".normalized";
  }

  int parameters_ = 0;
};

// Some samples of a file of bytes, as float32.
DenseTensor Rows(const DenseTensor& all, int64_t first, int64_t count, float scale) {
  DDim dims = all.dims();
  dims[0] = count;
  DenseTensor rows(DataType::FLOAT32, dims);
  const uint8_t* from = all.data<uint8_t>() + first * (all.numel() / all.dims()[0]);
  std::transform(from, from + rows.numel(), rows.data<float>(),
                 [scale](uint8_t byte) { return static_cast<float>(byte) * scale; });
  return rows;
}

void Train(const DenseTensor& images, const DenseTensor& labels, const std::string& folder) {
  Network network;
  const std::string probabilities = network.Build();
  const auto [label, loss] =
      framework::AppendCrossEntropy(network.mutable_program(), probabilities, labels);
  const framework::OptimizerOptions adam{.kind = framework::OptimizerOptions::Kind::kAdam,
                                         .learning_rate = 3e-3};
  framework::Trainer trainer(network.TakeModel(), {.loss = loss, .optimizer = adam});
  framework::Batches batches({{"image", images}, {label, labels}}, 32, /*shuffle_seed=*/0);
  for (int epoch = 1; epoch <= kEpochs; ++epoch) {
    float total = 0;
    while (trainer.steps() < epoch * batches.steps_per_epoch())
      total += trainer.Step(batches.At(trainer.steps()));
    std::printf("epoch %2d: loss %.4f\n", epoch,
                total / static_cast<float>(batches.steps_per_epoch()));
  }
  trainer.SaveInferenceModel(folder);
}

int CountRight(const std::string& folder, const DenseTensor& images, const DenseTensor& labels) {
  const auto predictor = skiff::CreatePredictor(skiff::Config(folder));
  predictor->GetInputHandle("image")->CopyFrom(images);
  predictor->Run();
  const auto* scores =
      predictor->GetOutputHandle(predictor->GetOutputNames()[0])->dense().data<float>();
  int right = 0;
  for (int64_t i = 0; i < labels.numel(); ++i, scores += kDigits) {
    right +=
        std::max_element(scores, scores + kDigits) - scores == std::lround(labels.data<float>()[i]);
  }
  return right;
}

}  // namespace

int main(int argc, char** argv) try {
  if (argc != 3)
    throw std::invalid_argument("expected the example's folder, and one for the model");
  const DenseTensor images = framework::LoadNpy(argv[1] + std::string("/images.npy"));
  const DenseTensor labels = framework::LoadNpy(argv[1] + std::string("/labels.npy"));
  const int64_t seen =
      framework::CountSamples({{"images.npy", images}, {"labels.npy", labels}}) - kHeldOut;
  if (seen <= 0) throw std::invalid_argument("there are too few pictures");
  Train(Rows(images, 0, seen, 1 / 16.0F), Rows(labels, 0, seen, 1), argv[2]);
  const int right =
      CountRight(argv[2], Rows(images, seen, kHeldOut, 1 / 16.0F), Rows(labels, seen, kHeldOut, 1));
  std::printf("The model in %s gets %d of %d held-out digits right.\n", argv[2], right, kHeldOut);
} catch (const std::exception& error) {
  std::fprintf(stderr, "train_digits: %s\n", error.what());
  return 1;
}
