#include <utility>

#include "interrupt.h"
#include "programs.h"
#include "skiff/framework/inference/predictor.h"

namespace skiff::python {
namespace {

// Python's Predictor.
using Runner = Exclusive<Predictor>;

// Python's Tensor, which keeps its predictor alive.
struct Handle {
  template <typename Work>
  auto Use(const Work& work) {
    return runner->Use([&](Predictor& /*predictor*/) { return work(tensor); });
  }

  Runner* runner;
  Tensor tensor;
};

std::vector<int> ShapeOf(const phi::DDim& dims) {
  for (const int64_t size : dims) {
    PADDLE_ENFORCE(std::in_range<int>(size),
                   phi::errors::InvalidArgument("an input cannot have the shape %s", dims));
  }
  return {dims.begin(), dims.end()};
}

void CopyFrom(const Array& array, Tensor* tensor) {
  const ArrayReader reader(array);
  tensor->Reshape(ShapeOf(reader.dims()));
  reader.CopyTo(phi::VisitDataType(
      reader.dtype(), [&]<typename T>() -> void* { return tensor->mutable_data<T>(); }));
}

Array CopyOut(const Tensor& tensor) {
  PADDLE_ENFORCE(tensor.dense().HasMemoryForDims(),
                 phi::errors::PreconditionNotMet("%s holds no data", tensor.name()));
  return ToArray(tensor.dense());
}

void BindConfig(nb::module_& module) {
  nb::class_<Config>(module, "Config")
      .def(nb::init<>())
      .def(nb::init<const Config&>(), "other"_a)
      .def(
          "set_model",
          [](Config& config, const Path& model, const Path& params_file) {
            config.SetModel(model, params_file);
          },
          "model"_a, "params_file"_a = "")
      .def(
          "set_model_buffer",
          [](Config& config, const nb::bytes& program, const nb::bytes& params) {
            config.SetModelBuffer(program.c_str(), program.size(), params.c_str(), params.size());
          },
          "program"_a, "params"_a)
      .def_prop_ro("prog_file", &Config::prog_file)
      .def_prop_ro("params_file", &Config::params_file)
      .def_prop_ro("model_from_memory", &Config::model_from_memory)
      .def_prop_rw("threads", &Config::cpu_math_library_num_threads,
                   &Config::SetCpuMathLibraryNumThreads)
      .def_prop_rw(
          "device", [](const Config& config) { return phi::ToString(config.place()); },
          [](Config& config, const std::string& name) { config.SetPlace(phi::ParsePlace(name)); })
      .def_prop_rw("optimize", &Config::ir_optim, &Config::SwitchIrOptim)
      .def("set_fallback", &Config::SwitchFallback, "on"_a)
      .def("set_check_nan", &Config::EnableCheckNan, "on"_a)
      .def("set_memory_limit", &Config::SetMemoryLimit, "size"_a)
      .def("set_timeout", &Config::SetTimeout, "seconds"_a)
      .def("delete_pass", &Config::DeletePass, "name"_a)
      .def("add_fetch", &Config::AddFetch, "name"_a);
}

void BindTensor(nb::module_& module) {
  using LoD = std::vector<std::vector<size_t>>;
  nb::class_<Handle>(module, "Tensor")
      .def_prop_ro("name", [](const Handle& self) { return self.tensor.name(); })
      .def_prop_ro("dtype",
                   [](Handle& self) {
                     return self.Use([](Tensor& tensor) { return phi::ToString(tensor.type()); });
                   })
      .def_prop_rw(
          "shape",
          [](Handle& self) { return self.Use([](Tensor& tensor) { return tensor.shape(); }); },
          [](Handle& self, const std::vector<int>& shape) {
            self.Use([&](Tensor& tensor) { tensor.Reshape(shape); });
          })
      .def_prop_rw(
          "lod", [](Handle& self) { return self.Use([](Tensor& tensor) { return tensor.lod(); }); },
          [](Handle& self, const LoD& lod) {
            self.Use([&](Tensor& tensor) { tensor.SetLoD(lod); });
          })
      .def(
          "copy_from",
          [](Handle& self, const Array& array) {
            self.Use([&](Tensor& tensor) { CopyFrom(array, &tensor); });
          },
          "array"_a, "Sets shape, dtype and elements, from a result of _arrays.as_array.")
      .def(
          "copy_out", [](Handle& self) { return self.Use(CopyOut); }, "A new array.");
}

void BindPredictor(nb::module_& module) {
  nb::class_<Runner>(module, "Predictor")
      .def(
          "__init__",
          [](Runner* self, const Config& config) {
            const ReleasedGil released;
            new (self) Runner(std::make_unique<Predictor>(config));
          },
          "config"_a)
      .def(
          "__init__",
          [](Runner* self, Program& program, const Config& config) {
            framework::Model model = CopyOf(program);
            const ReleasedGil released;
            new (self) Runner(std::make_unique<Predictor>(std::move(model), config));
          },
          "program"_a, "config"_a)
      .def("clone",
           [](Runner& self) {
             const ReleasedGil released;
             return Runner(self.shared().Clone());
           })
      .def_prop_ro("input_names", [](Runner& self) { return self.shared().GetInputNames(); })
      .def_prop_ro("output_names", [](Runner& self) { return self.shared().GetOutputNames(); })
      .def(
          "input_desc",
          [](Runner& self, const std::string& name) { return self.shared().GetInputDesc(name); },
          "name"_a)
      .def(
          "input",
          [](Runner& self, const std::string& name) {
            return Handle{&self, *self.shared().GetInputHandle(name)};
          },
          "name"_a, nb::keep_alive<0, 1>())
      .def(
          "output",
          [](Runner& self, const std::string& name) {
            return Handle{&self, *self.shared().GetOutputHandle(name)};
          },
          "name"_a, nb::keep_alive<0, 1>())
      .def("run",
           [](Runner& self) {
             self.Use([](Predictor& predictor) { RunInterruptibly(&predictor); });
           })
      .def(
          "cancel", [](Runner& self) { return self.shared().Cancel(); },
          "From any thread. False if no run is in progress.");
}

}  // namespace

void BindInference(nb::module_& module) {
  using framework::VarDesc;
  nb::class_<VarDesc>(module, "VarDesc")
      .def_prop_ro("name", &VarDesc::Name)
      .def_prop_ro("dtype", [](const VarDesc& var) { return phi::ToString(var.GetDataType()); })
      .def_prop_ro("shape", [](const VarDesc& var) { return var.GetShape().ToVector(); })
      .def_prop_ro("lod_level", &VarDesc::GetLoDLevel);
  BindConfig(module);
  BindTensor(module);
  BindPredictor(module);
}

}  // namespace skiff::python
