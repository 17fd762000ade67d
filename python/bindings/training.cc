#include "programs.h"
#include "skiff/framework/inference/config.h"
#include "skiff/framework/training/trainer.h"

namespace skiff::python {
namespace {

using framework::OptimizerOptions;
using framework::TrainerOptions;
using Trainer = Exclusive<framework::Trainer>;

void BindOptions(nb::module_& module) {
  nb::enum_<OptimizerOptions::Kind>(module, "OptimizerKind")
      .value("sgd", OptimizerOptions::Kind::kSgd)
      .value("momentum", OptimizerOptions::Kind::kMomentum)
      .value("adam", OptimizerOptions::Kind::kAdam)
      .value("adamw", OptimizerOptions::Kind::kAdamW);
  nb::class_<OptimizerOptions>(module, "OptimizerOptions")
      .def(nb::init<>())
      .def_rw("kind", &OptimizerOptions::kind)
      .def_rw("learning_rate", &OptimizerOptions::learning_rate)
      .def_rw("weight_decay", &OptimizerOptions::weight_decay)
      .def_rw("clip_global_norm", &OptimizerOptions::clip_global_norm)
      .def_rw("momentum", &OptimizerOptions::momentum)
      .def_rw("use_nesterov", &OptimizerOptions::use_nesterov)
      .def_rw("beta1", &OptimizerOptions::beta1)
      .def_rw("beta2", &OptimizerOptions::beta2)
      .def_rw("epsilon", &OptimizerOptions::epsilon)
      .def_rw("lazy_mode", &OptimizerOptions::lazy_mode);
  nb::class_<TrainerOptions>(module, "TrainerOptions")
      .def(nb::init<>())
      .def_rw("loss", &TrainerOptions::loss)
      .def_rw("optimizer", &TrainerOptions::optimizer)
      .def_rw("frozen", &TrainerOptions::frozen)
      .def_rw("train_mode", &TrainerOptions::train_mode)
      .def_rw("outputs", &TrainerOptions::outputs)
      .def_rw("seed", &TrainerOptions::seed)
      .def("enable_recompute", [](TrainerOptions& self) { self.recompute.emplace(); });
}

void Construct(Trainer* self, Program& program, TrainerOptions options, const Config& config) {
  options.threads = config.cpu_math_library_num_threads();
  options.prepare = config.prepare_options();
  framework::Model model = CopyOf(program);
  const ReleasedGil released;
  new (self) Trainer(std::make_unique<framework::Trainer>(std::move(model), options));
}

float Step(Trainer& self, const Feeds& batch) {
  const framework::FeedMap tensors = ToFeedMap(batch);
  return self.UseWithoutGil([&](framework::Trainer& trainer) { return trainer.Step(tensors); });
}

}  // namespace

void BindTraining(nb::module_& module) {
  BindOptions(module);
  nb::class_<Trainer>(module, "Trainer")
      .def("__init__", Construct, "program"_a, "options"_a, "config"_a)
      .def("inputs", [](Trainer& self) { return self->inputs(); })
      .def("trained_parameters", [](Trainer& self) { return self->trained_parameters(); })
      .def("steps", [](Trainer& self) { return self->steps(); })
      .def("losses", [](Trainer& self) { return self->losses(); })
      .def("step", Step, "batch"_a)
      .def(
          "set_learning_rate", [](Trainer& self, double rate) { self->SetLearningRate(rate); },
          "rate"_a)
      .def(
          "parameter",
          [](Trainer& self, const std::string& name) { return ToArray(self->Parameter(name)); },
          "name"_a)
      .def(
          "save_checkpoint",
          [](Trainer& self, const Path& path) {
            self.UseWithoutGil([&](framework::Trainer& trainer) { trainer.SaveCheckpoint(path); });
          },
          "path"_a)
      .def(
          "load_checkpoint",
          [](Trainer& self, const Path& path) {
            return self.UseWithoutGil([&](framework::Trainer& trainer) {
              return trainer.LoadCheckpoint(path).has_value();
            });
          },
          "path"_a)
      .def("inference_program", [](Trainer& self) { return NewProgram(self->InferenceModel()); });
}

}  // namespace skiff::python
