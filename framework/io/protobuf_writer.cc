#include <google/protobuf/text_format.h>

#include "skiff/framework/io/protobuf.h"
#include "skiff/proto/framework.pb.h"

namespace skiff::framework {
namespace {

namespace pb = google::protobuf;

void WriteScalar(const phi::Scalar& scalar, proto::Scalar* message) {
  if (scalar.dtype() == phi::DataType::BOOL) {
    message->set_type(proto::Scalar::BOOLEAN);
    message->set_b(scalar.to<bool>());
  } else if (phi::IsInteger(scalar.dtype())) {
    message->set_type(proto::Scalar::LONG);
    message->set_i(scalar.to<int64_t>());
  } else {
    message->set_type(proto::Scalar::FLOAT64);
    message->set_r(scalar.to<double>());
  }
}

// Sets the value's field, and returns the type that goes with it.
proto::AttrType WriteValue(const Attribute& value, proto::OpDesc::Attr* attr) {
  switch (value.type()) {
    case AttrType::kBool:
      attr->set_b(value.Get<bool>());
      return proto::BOOLEAN;
    case AttrType::kInt:
    case AttrType::kDataType:
      attr->set_i(value.As<int>());
      return proto::INT;
    case AttrType::kLong:
      attr->set_l(value.Get<int64_t>());
      return proto::LONG;
    case AttrType::kFloat:
      attr->set_f(value.Get<float>());
      return proto::FLOAT;
    case AttrType::kDouble:
      attr->set_float64(value.Get<double>());
      return proto::FLOAT64;
    case AttrType::kScalar:
      WriteScalar(value.Get<phi::Scalar>(), attr->mutable_scalar());
      return proto::SCALAR;
    case AttrType::kString:
      attr->set_s(value.Get<std::string>());
      return proto::STRING;
    case AttrType::kBlock:
      attr->set_block_idx(value.Get<BlockRef>().index);
      return proto::BLOCK;
    case AttrType::kVar:
      attr->set_var_name(value.Get<VarRef>().name);
      return proto::VAR;
    case AttrType::kBools:
      for (bool x : value.Get<std::vector<bool>>()) attr->add_bools(x);
      return proto::BOOLEANS;
    case AttrType::kInts:
      for (int x : value.Get<std::vector<int>>()) attr->add_ints(x);
      return proto::INTS;
    case AttrType::kLongs:
      for (int64_t x : value.Get<std::vector<int64_t>>()) attr->add_longs(x);
      return proto::LONGS;
    case AttrType::kFloats:
      for (float x : value.Get<std::vector<float>>()) attr->add_floats(x);
      return proto::FLOATS;
    case AttrType::kDoubles:
      for (double x : value.Get<std::vector<double>>()) attr->add_float64s(x);
      return proto::FLOAT64S;
    case AttrType::kScalars:
      for (const auto& x : value.Get<std::vector<phi::Scalar>>())
        WriteScalar(x, attr->add_scalars());
      return proto::SCALARS;
    case AttrType::kStrings:
      for (const auto& x : value.Get<std::vector<std::string>>()) attr->add_strings(x);
      return proto::STRINGS;
    case AttrType::kBlocks:
      for (const auto& x : value.Get<std::vector<BlockRef>>()) attr->add_blocks_idx(x.index);
      return proto::BLOCKS;
    case AttrType::kVars:
      for (const auto& x : value.Get<std::vector<VarRef>>()) attr->add_vars_name(x.name);
      return proto::VARS;
    case AttrType::kEnum:
    case AttrType::kNone:
      break;
  }
  PADDLE_THROW(errors::InvalidArgument("a file cannot hold attribute %s, of type %s", attr->name(),
                                       value.type()));
}

void WriteSlots(const VariableNameMap& slots, pb::RepeatedPtrField<proto::OpDesc::Var>* messages) {
  for (const auto& [slot, names] : slots) {
    proto::OpDesc::Var* message = messages->Add();
    message->set_parameter(slot);
    for (const std::string& name : names) message->add_arguments(name);
  }
}

void WriteOp(const OpDesc& op, proto::OpDesc* message) {
  message->set_type(op.Type());
  WriteSlots(op.Inputs(), message->mutable_inputs());
  WriteSlots(op.Outputs(), message->mutable_outputs());
  for (const auto& [name, value] : op.Attrs()) {
    proto::OpDesc::Attr* attr = message->add_attrs();
    attr->set_name(name);
    attr->set_type(WriteValue(value, attr));
  }
}

void WriteTensorDesc(phi::DataType dtype, const phi::DDim& dims,
                     proto::VarType::TensorDesc* message) {
  // The field is required. Only inner variables lack a dtype, and theirs is a hint.
  message->set_data_type(dtype == phi::DataType::UNDEFINED
                             ? proto::VarType::FP32
                             : static_cast<proto::VarType::Type>(dtype));
  for (int64_t dim : dims) message->add_dims(dim);
}

void WriteVar(const VarDesc& var, proto::VarDesc* message) {
  message->set_name(var.Name());
  if (var.Persistable()) message->set_persistable(true);
  if (var.NeedCheckFeed()) message->set_need_check_feed(true);
  // Paddle refuses to load a parameter that is not persistable.
  if (var.IsParameter() && var.Persistable()) message->set_is_parameter(true);
  if (var.StopGradient()) message->set_stop_gradient(true);

  proto::VarType* type = message->mutable_type();
  type->set_type(static_cast<proto::VarType::Type>(var.GetType()));
  if (var.GetType() == VarType::SELECTED_ROWS) {
    WriteTensorDesc(var.GetDataType(), var.GetShape(), type->mutable_selected_rows());
  } else if (var.GetType() == VarType::DENSE_TENSOR || var.GetType() == VarType::TENSOR_ARRAY) {
    auto* desc = var.GetType() == VarType::DENSE_TENSOR ? type->mutable_lod_tensor()
                                                        : type->mutable_tensor_array();
    WriteTensorDesc(var.GetDataType(), var.GetShape(), desc->mutable_tensor());
    if (var.GetLoDLevel() != 0) desc->set_lod_level(var.GetLoDLevel());
  }
}

}  // namespace

std::string ProgramToProtobuf(const ProgramDesc& program, ProgramFormat format) {
  proto::ProgramDesc message;
  for (int id = 0; id < program.Size(); ++id) {
    const BlockDesc& source = program.Block(id);
    proto::BlockDesc* block = message.add_blocks();
    block->set_idx(id);
    block->set_parent_idx(source.Parent());
    for (const auto& [name, var] : source.AllVars()) WriteVar(var, block->add_vars());
    for (const OpDesc& op : source.AllOps()) WriteOp(op, block->add_ops());
  }
  message.mutable_version()->set_version(program.Version());
  if (format == ProgramFormat::kBinary) return message.SerializeAsString();

  std::string text;
  pb::TextFormat::Printer printer;
  printer.SetUseUtf8StringEscaping(true);
  printer.PrintToString(message, &text);
  return text;
}

std::string TensorDescToProtobuf(const phi::MetaTensor& tensor) {
  proto::VarType::TensorDesc message;
  WriteTensorDesc(tensor.dtype(), tensor.dims(), &message);
  return message.SerializeAsString();
}

}  // namespace skiff::framework
