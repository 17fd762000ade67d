#include "programs.h"

#include <nanobind/stl/variant.h>

#include "skiff/framework/backward/backward.h"
#include "skiff/framework/builder/program_builder.h"
#include "skiff/framework/inference/config.h"
#include "skiff/framework/training/classifier_loss.h"
#include "skiff/phi/core/device_context.h"

// Its map of variables only seems to be copyable.
template <>
struct nanobind::detail::is_copy_constructible<skiff::framework::ProgramBuilder> : std::false_type {
};

namespace skiff::python {
namespace {

using framework::BlockRef;
using framework::Model;
using framework::ProgramBuilder;
using framework::VariableNameMap;

Model CopyOf(const framework::ProgramDesc& program, const framework::Scope& parameters) {
  Model copy{program, {}};
  for (const std::string& name : parameters.LocalVarNames()) {
    copy.parameters.SetTensor(name, phi::CopyTo(parameters.GetTensor(name), phi::CPUPlace()));
  }
  return copy;
}

framework::VarDesc FindVar(Program& self, const std::string& name) {
  const framework::VarDesc* var = self->program.Block(0).FindVar(name);
  PADDLE_ENFORCE_NOT_NULL(var, phi::errors::NotFound("the program has no variable %s", name));
  return *var;
}

void SetParameter(Program& self, const std::string& name, const Array& array) {
  const phi::DenseTensor value = ToTensor(array);
  const phi::DenseTensor& old = self->parameters.GetTensor(name);
  PADDLE_ENFORCE(value.dtype() == old.dtype() && value.dims() == old.dims(),
                 phi::errors::InvalidArgument("%s must be %s, but is %s", name, old, value));
  self->parameters.SetTensor(name, value);
}

std::map<std::string, std::string> AppendBackward(Program& self, const std::string& loss,
                                                  const std::vector<std::string>& parameters) {
  std::map<std::string, std::string> gradients;
  for (const auto& [var, grad] : framework::AppendBackward(&self->program, loss, {parameters})) {
    gradients[var] = grad;
  }
  return gradients;
}

std::pair<std::string, std::string> AppendCrossEntropy(Program& self, const std::string& output,
                                                       const Array& labels) {
  const ArrayReader reader(labels);
  const auto [label, loss] =
      framework::AppendCrossEntropy(&self->program, output, {reader.dtype(), reader.dims()});
  return {label, loss};
}

std::vector<ArrayWithLoD> Run(Program& self, const Feeds& feeds,
                              const std::vector<std::string>& fetches, const Config& config) {
  const framework::FeedMap tensors = ToFeedMap(feeds);
  const auto results = self.UseWithoutGil([&](Model& model) {
    return framework::Executor(config.place(), config.cpu_math_library_num_threads())
        .Run(model.program, &model.parameters, tensors, fetches, config.prepare_options());
  });
  std::vector<ArrayWithLoD> arrays;
  arrays.reserve(results.size());
  for (const phi::DenseTensor& result : results) arrays.emplace_back(ToArray(result), result.lod());
  return arrays;
}

void BindProgram(nb::module_& module) {
  nb::class_<Program>(module, "Program")
      .def_static(
          "load",
          [](const Path& path, const Path& params) {
            const ReleasedGil released;
            return NewProgram(framework::LoadModel(path, params));
          },
          "path"_a, "params"_a)
      .def_static(
          "from_bytes",
          [](const nb::bytes& program, const nb::bytes& params) {
            const std::string_view program_bytes(program.c_str(), program.size());
            const std::string_view params_bytes(params.c_str(), params.size());
            const ReleasedGil released;
            return NewProgram(framework::LoadModelFromBuffers(program_bytes, params_bytes));
          },
          "program"_a, "params"_a)
      .def(
          "save",
          [](Program& self, const Path& folder) {
            self.UseWithoutGil([&](const Model& model) {
              framework::SaveModel(model.program, model.parameters, folder);
            });
          },
          "folder"_a)
      .def("text",
           [](Program& self) {
             return framework::SerializeProgram(self->program, framework::ProgramFormat::kText);
           })
      .def("input_names", [](Program& self) { return self->program.GetFeedTargetNames(); })
      .def("output_names", [](Program& self) { return self->program.GetFetchTargetNames(); })
      .def("parameter_names", [](Program& self) { return self->parameters.LocalVarNames(); })
      .def("var", FindVar, "name"_a)
      .def(
          "parameter",
          [](Program& self, const std::string& name) {
            return self.Use(
                [&](const Model& model) { return ToArray(model.parameters.GetTensor(name)); });
          },
          "name"_a)
      .def("set_parameter", SetParameter, "name"_a, "array"_a)
      .def("append_backward", AppendBackward, "loss"_a, "parameters"_a)
      .def("append_cross_entropy", AppendCrossEntropy, "output"_a, "labels"_a)
      .def("run", Run, "feeds"_a, "fetches"_a, "config"_a);
}

// The narrowest come first, and are taken if they fit. Each operator converts to what it declares.
using Value = std::variant<bool, int, int64_t, double, std::string, BlockRef, std::vector<int>,
                           std::vector<int64_t>, std::vector<bool>, std::vector<double>,
                           std::vector<std::string>>;
using Values = std::map<std::string, Value>;

framework::AttributeMap ToAttributes(const Values& values) {
  framework::AttributeMap attributes;
  for (const auto& [name, value] : values) {
    attributes[name] =
        std::visit([](const auto& each) { return framework::Attribute(each); }, value);
  }
  return attributes;
}

void BindBuilder(nb::module_& module) {
  const nb::class_<BlockRef> block(module, "BlockRef");
  nb::class_<ProgramBuilder>(module, "ProgramBuilder")
      .def(nb::init<>())
      .def(
          "data",
          [](ProgramBuilder& self, const std::string& name, const std::vector<int64_t>& shape,
             const std::string& dtype, int lod_level) {
            self.Data(name, phi::DDim(shape), phi::DataTypeFromName(dtype));
            self.mutable_program()->MutableBlock(0)->Var(name)->SetLoDLevel(lod_level);
          },
          "name"_a, "shape"_a, "dtype"_a, "lod_level"_a)
      .def(
          "parameter",
          [](ProgramBuilder& self, const std::string& name, const Array& array) {
            self.Parameter(name, ToTensor(array));
          },
          "name"_a, "array"_a)
      .def("fetch", &ProgramBuilder::Fetch, "name"_a)
      .def(
          "op",
          [](ProgramBuilder& self, const std::string& type, const VariableNameMap& inputs,
             const Values& attrs) { return self.Op(type, inputs, ToAttributes(attrs)); },
          "type"_a, "inputs"_a, "attrs"_a)
      .def(
          "append_op",
          [](ProgramBuilder& self, const std::string& type, const VariableNameMap& inputs,
             const VariableNameMap& outputs, const Values& attrs) {
            self.AppendOp({type, inputs, outputs, ToAttributes(attrs)});
          },
          "type"_a, "inputs"_a, "outputs"_a, "attrs"_a)
      .def("begin_block", &ProgramBuilder::BeginBlock)
      .def("end_block", &ProgramBuilder::EndBlock)
      .def("var", &ProgramBuilder::Var, "name"_a)
      .def("build", [](ProgramBuilder& self) {
        return NewProgram(CopyOf(self.program(), *self.parameters()));
      });
}

}  // namespace

Model CopyOf(Program& program) { return CopyOf(program->program, program->parameters); }

framework::FeedMap ToFeedMap(const Feeds& feeds) {
  framework::FeedMap tensors;
  for (const auto& [name, feed] : feeds) {
    tensors[name] = ToTensor(feed.first);
    tensors[name].set_lod(feed.second);
  }
  return tensors;
}

void BindPrograms(nb::module_& module) {
  BindProgram(module);
  BindBuilder(module);
}

}  // namespace skiff::python
