#include "tests/fuzz/program/conversion.h"

#include <algorithm>
#include <cstdlib>

#include "absl/strings/str_cat.h"
#include "skiff/framework/registry/op_info.h"

namespace skiff::fuzz {
namespace {

using framework::Attribute;
using framework::AttrType;
using framework::BlockRef;
using framework::VarRef;
using framework::VarType;
using phi::DataType;
using phi::DenseTensor;
using phi::Scalar;

constexpr std::pair<std::string_view, VarType> kVarTypes[] = {{"dense", VarType::DENSE_TENSOR},
                                                              {"rows", VarType::SELECTED_ROWS},
                                                              {"array", VarType::TENSOR_ARRAY},
                                                              {"scopes", VarType::STEP_SCOPES}};

Scalar ParseNumber(const std::string& word) {
  const bool is_integer = word.find_first_not_of("-0123456789") == std::string::npos;
  return is_integer ? Scalar(ToInteger(word)) : Scalar(std::strtod(word.c_str(), nullptr));
}

std::string PrintNumber(const Scalar& number) {
  return phi::IsFloating(number.dtype()) ? absl::StrCat(number.to<double>())
                                         : absl::StrCat(number.to<int64_t>());
}

template <typename T, typename Parse>
Attribute OneOrList(const Sample::Attr& attr, const Parse& parse) {
  std::vector<T> list;
  for (const std::string& word : attr.values) list.push_back(parse(word));
  if (attr.type.ends_with("[]")) return list;
  return list.empty() ? parse("") : static_cast<T>(list[0]);
}

template <typename T>
Attribute Numbers(const Sample::Attr& attr) {
  return OneOrList<T>(attr, [](const std::string& word) { return ParseNumber(word).to<T>(); });
}

Attribute AttributeOf(const Sample::Attr& attr) {
  const std::string element = attr.type.substr(0, attr.type.find('['));
  if (element == "bool") return Numbers<bool>(attr);
  if (element == "int" || element == "dtype") return Numbers<int>(attr);
  if (element == "int64") return Numbers<int64_t>(attr);
  if (element == "float") return Numbers<float>(attr);
  if (element == "double") return Numbers<double>(attr);
  if (element == "scalar") return OneOrList<Scalar>(attr, ParseNumber);
  if (element == "variable") {
    return OneOrList<VarRef>(attr, [](const std::string& word) { return VarRef{word}; });
  }
  if (element == "block") {
    return OneOrList<BlockRef>(
        attr, [](const std::string& word) { return BlockRef{static_cast<int>(ToInteger(word))}; });
  }
  return OneOrList<std::string>(attr, [](const std::string& word) { return word; });
}

void Declare(const Sample::Variable& variable, framework::BlockDesc* block) {
  framework::VarDesc* var = block->Var(variable.name);
  for (const auto& [name, type] : kVarTypes) {
    if (name == variable.type) var->SetType(type);
  }
  if (variable.dtype != "none") var->SetDataType(phi::DataTypeFromName(variable.dtype));
  var->SetShape(phi::DDim(variable.dims));
  var->SetLoDLevel(static_cast<int>(variable.lod.size()));
  var->SetPersistable(variable.role == "weight" || variable.role == "state");
}

DenseTensor TensorOf(const Sample::Variable& variable) {
  const phi::MetaTensor meta(phi::DataTypeFromName(variable.dtype), phi::DDim(variable.dims));
  PADDLE_ENFORCE_LE(meta.numel(), kMostElements,
                    phi::errors::ResourceExhausted("%s is too large to try", variable.name));
  DenseTensor tensor(meta.dtype(), meta.dims());
  tensor.set_lod(variable.lod);

  std::vector<Scalar> values;
  for (const std::string& word : variable.values) values.push_back(ParseNumber(word));
  if (values.empty()) values = {0.5, 1, 0.125, 0.75, 0.375, 0.25, 0.875};
  const int64_t period = std::min(std::ssize(values), tensor.numel());
  for (int64_t i = 0; i < period; ++i) phi::SetElement(values[i], i, &tensor);
  for (size_t done = period * tensor.element_size(); done < tensor.nbytes(); done *= 2) {
    std::copy_n(tensor.bytes(), std::min(done, tensor.nbytes() - done), tensor.bytes() + done);
  }
  return tensor;
}

// Enough of them to keep most indices and sizes valid. The many floats of a large tensor are data.
Words FirstValues(const DenseTensor& tensor) {
  constexpr int64_t kMostValues = 24;
  if (phi::IsFloating(tensor.dtype()) && tensor.numel() > kMostValues) return {};
  Words values;
  for (int64_t i = 0; i < std::min(tensor.numel(), kMostValues); ++i) {
    values.push_back(PrintNumber(phi::GetElement(tensor, i)));
  }
  return values;
}

class Describer {
 public:
  explicit Describer(const framework::FeedMap& tensors) : tensors_(tensors) {}

  Sample Describe(const framework::ProgramDesc& program) {
    Sample sample;
    sample.fetches = Short(program.GetFetchTargetNames());
    for (int id = 0; id < program.Size(); ++id) {
      sample.blocks.push_back({program.Block(id).Parent()});
      for (const framework::OpDesc& op : program.Block(id).AllOps()) {
        if (op.Type() != "feed" && op.Type() != "fetch") sample.blocks[id].ops.push_back(OpOf(op));
      }
    }
    for (int id = 0; id < program.Size(); ++id) {
      for (const auto& [name, var] : program.Block(id).AllVars()) {
        if (names_.contains(name)) sample.blocks[id].variables.push_back(VariableOf(var));
      }
    }
    return sample;
  }

 private:
  Words Short(Words names) {
    for (std::string& name : names) {
      if (name == framework::kEmptyVarName) continue;
      name = names_.try_emplace(name, absl::StrCat("v", names_.size())).first->second;
    }
    return names;
  }

  Sample::Op OpOf(const framework::OpDesc& desc) {
    const framework::OpProto& proto = framework::OpInfoMap::Instance().Get(desc.Type()).proto;
    Sample::Op op{desc.Type()};
    for (const auto& [slot, names] : desc.Inputs()) {
      if (!names.empty()) op.inputs[slot] = Short(names);
    }
    for (const auto& [slot, names] : desc.Outputs()) {
      if (!names.empty()) op.outputs[slot] = Short(names);
    }
    for (const auto& [name, value] : desc.Attrs()) {
      if (framework::IndexByName(proto.attrs, name) < 0 &&
          framework::IndexByName(proto.unused_attrs, name) < 0 &&
          (proto.upgrade == nullptr || name.starts_with("op_"))) {
        continue;
      }
      Sample::Attr& attr = op.attrs[name] = AttrOf(value);
      if (attr.type.starts_with("variable")) attr.values = Short(attr.values);
    }
    return op;
  }

  Sample::Variable VariableOf(const framework::VarDesc& var) {
    Sample::Variable variable{
        var.Persistable() ? "state" : "var", names_.at(var.Name()),
        var.GetDataType() == DataType::UNDEFINED ? "none" : ToString(var.GetDataType()),
        var.GetShape().ToVector()};
    for (const auto& [name, type] : kVarTypes) {
      if (type == var.GetType()) variable.type = name;
    }
    if (const auto found = tensors_.find(var.Name()); found != tensors_.end()) {
      variable.role = var.Persistable() ? "weight" : "feed";
      variable.dims = found->second.dims().ToVector();
      variable.lod = found->second.lod();
      variable.values = FirstValues(found->second);
    }
    return variable;
  }

  const framework::FeedMap& tensors_;
  std::map<std::string, std::string> names_;
};

}  // namespace

framework::ProgramDesc ProgramOf(const Sample& sample) {
  framework::ProgramDesc program;
  for (const Sample::Block& source : sample.blocks) {
    framework::BlockDesc* block = &source == sample.blocks.data()
                                      ? program.MutableBlock(0)
                                      : program.AppendBlock(source.parent);
    for (const Sample::Variable& variable : source.variables) {
      Declare(variable, block);
      if (variable.role == "feed") program.AddFeedTarget(variable.name);
    }
    for (const Sample::Op& op : source.ops) {
      framework::OpDesc* desc = block->AppendOp(
          {op.type, {op.inputs.begin(), op.inputs.end()}, {op.outputs.begin(), op.outputs.end()}});
      for (const auto& [name, attr] : op.attrs) desc->SetAttr(name, AttributeOf(attr));
    }
  }
  for (const std::string& name : sample.fetches) program.AddFetchTarget(name);
  return program;
}

framework::Scope WeightsOf(const Sample& sample) {
  framework::Scope scope;
  for (const Sample::Block& block : sample.blocks) {
    for (const Sample::Variable& variable : block.variables) {
      if (variable.role != "weight") continue;
      DenseTensor weight = TensorOf(variable);
      phi::CheckLoD(weight.lod(), weight.rank() == 0 ? 1 : weight.dims()[0]);  // As a reader does.
      scope.SetTensor(variable.name, std::move(weight));
    }
  }
  return scope;
}

framework::FeedMap FeedsOf(const Sample& sample, bool resized) {
  framework::FeedMap feeds;
  for (const Sample::Block& block : sample.blocks) {
    for (const Sample::Variable& variable : block.variables) {
      if (variable.role != "feed") continue;
      Sample::Variable feed = variable;
      if (resized) ReplaceSize(sample.resize_from, sample.resize_to, &feed);
      feeds[feed.name] = TensorOf(feed);
    }
  }
  return feeds;
}

Sample::Attr AttrOf(const Attribute& attribute) {
  Sample::Attr attr{ToString(attribute.type()), {}};
  switch (attribute.type()) {
    case AttrType::kString:
      attr.values = {attribute.Get<std::string>()};
      std::erase(attr.values[0], ' ');
      break;
    case AttrType::kStrings:
      attr.values = attribute.Get<Words>();
      break;
    case AttrType::kBlock:
      attr.values = {absl::StrCat(attribute.Get<BlockRef>().index)};
      break;
    case AttrType::kVar:
      attr.values = {attribute.Get<VarRef>().name};
      break;
    case AttrType::kVars:
      for (const VarRef& var : attribute.Get<std::vector<VarRef>>())
        attr.values.push_back(var.name);
      break;
    default:
      for (const Scalar& number : attribute.As<std::vector<Scalar>>()) {
        attr.values.push_back(PrintNumber(number));
      }
  }
  return attr;
}

Sample SampleOf(const framework::ProgramDesc& program, const framework::FeedMap& tensors) {
  return Describer(tensors).Describe(program);
}

}  // namespace skiff::fuzz
