#include <google/protobuf/arena.h>
#include <google/protobuf/io/tokenizer.h>
#include <google/protobuf/io/zero_copy_stream_impl_lite.h>
#include <google/protobuf/text_format.h>

#include <algorithm>
#include <climits>

#include "skiff/framework/io/protobuf.h"
#include "skiff/framework/program/limits.h"
#include "skiff/framework/program/program_desc.h"
#include "skiff/phi/core/budget.h"
#include "skiff/phi/core/memory_account.h"
#include "skiff/proto/framework.pb.h"

namespace skiff::framework {
namespace {

namespace pb = google::protobuf;

// Without a collector, protobuf would print its errors.
struct FirstError : pb::io::ErrorCollector {
  void AddError(int line, int column, const std::string& message) override {
    if (text.empty()) text = phi::Format("line %d, column %d: %s", line + 1, column + 1, message);
  }
  std::string text;
};

void Parse(std::string_view bytes, ProgramFormat format, pb::Message* message) {
  PADDLE_ENFORCE_LE(bytes.size(), size_t{INT_MAX},
                    errors::InvalidArgument("protobuf cannot parse more than 2 GB"));
  const int size = static_cast<int>(bytes.size());
  if (format == ProgramFormat::kBinary) {
    PADDLE_ENFORCE(
        message->ParsePartialFromArray(bytes.data(), size) && message->IsInitialized(),
        errors::InvalidArgument("cannot parse it as protobuf: it is truncated, damaged, or not "
                                "one of Paddle's files"));
    return;
  }
  FirstError error;
  pb::TextFormat::Parser parser;
  parser.RecordErrorsTo(&error);
  pb::io::ArrayInputStream stream(bytes.data(), size);
  PADDLE_ENFORCE(parser.Parse(&stream, message),
                 errors::InvalidArgument("cannot parse it as protobuf text: %s", error.text));
}

template <typename T, typename Field>
std::vector<T> List(const Field& field) {
  return {field.begin(), field.end()};
}

template <typename Ref, typename Field>
std::vector<Ref> References(const Field& field) {
  std::vector<Ref> references;
  for (const auto& target : field) references.push_back({target});
  return references;
}

phi::Scalar ReadScalar(const proto::Scalar& scalar) {
  if (scalar.type() == proto::Scalar::BOOLEAN) return scalar.b();
  if (scalar.type() == proto::Scalar::LONG) return scalar.i();
  PADDLE_ENFORCE_EQ(scalar.type(), proto::Scalar::FLOAT64,
                    errors::Unimplemented("Skiff has no complex numbers"));
  return scalar.r();
}

Attribute ReadAttribute(const proto::OpDesc::Attr& attr) {
  // clang-format off
  switch (attr.type()) {
    case proto::BOOLEAN: return attr.b();
    case proto::INT: return attr.i();
    case proto::LONG: return attr.l();
    case proto::FLOAT: return attr.f();
    case proto::FLOAT64: return attr.float64();
    case proto::SCALAR: return ReadScalar(attr.scalar());
    case proto::STRING: return attr.s();
    case proto::BLOCK: return BlockRef{attr.block_idx()};
    case proto::VAR: return VarRef{attr.var_name()};
    case proto::BOOLEANS: return List<bool>(attr.bools());
    case proto::INTS: return List<int>(attr.ints());
    case proto::LONGS: return List<int64_t>(attr.longs());
    case proto::FLOATS: return List<float>(attr.floats());
    case proto::FLOAT64S: return List<double>(attr.float64s());
    case proto::STRINGS: return List<std::string>(attr.strings());
    case proto::BLOCKS: return References<BlockRef>(attr.blocks_idx());
    case proto::VARS: return References<VarRef>(attr.vars_name());
    case proto::SCALARS: break;
  }
  // clang-format on
  std::vector<phi::Scalar> scalars;
  for (const proto::Scalar& scalar : attr.scalars()) scalars.push_back(ReadScalar(scalar));
  return scalars;
}

VariableNameMap ReadSlots(const pb::RepeatedPtrField<proto::OpDesc::Var>& slots) {
  VariableNameMap names;
  for (const auto& slot : slots) names[slot.parameter()] = List<std::string>(slot.arguments());
  return names;
}

OpDesc ReadOp(const proto::OpDesc& op) {
  phi::CheckInterruption();
  AttributeMap attrs;
  for (const proto::OpDesc::Attr& attr : op.attrs()) {
    // The exporter's Python stack is most of a file's bytes, and would stay in memory for nothing.
    if (attr.name() != "op_callstack") attrs[attr.name()] = ReadAttribute(attr);
  }
  return {op.type(), ReadSlots(op.inputs()), ReadSlots(op.outputs()), std::move(attrs)};
}

phi::DDim ReadDims(const proto::VarType::TensorDesc& tensor) {
  return phi::DDim(std::span(tensor.dims().data(), tensor.dims().size()));
}

void ReadTensorDesc(const proto::VarType::TensorDesc& tensor, VarDesc* var) {
  var->SetShape(ReadDims(tensor));
  // Inner variables get their dtypes from inference, so one that Skiff lacks need not stop the
  // load, and the user learns which operators are missing.
  const auto dtype = static_cast<phi::DataType>(tensor.data_type());
  if (phi::SizeOf(dtype) > 0 || var->Persistable() || var->NeedCheckFeed()) {
    var->SetDataType(phi::DataTypeFromCode(tensor.data_type()));
  }
}

void ReadVar(const proto::VarDesc& message, VarDesc* var) try {
  *var = VarDesc(message.name());  // As in Paddle, the last declaration of a name wins.
  const proto::VarType& type = message.type();
  var->SetType(static_cast<VarType>(type.type()));
  var->SetPersistable(message.persistable());
  var->SetNeedCheckFeed(message.need_check_feed());
  var->SetIsParameter(message.is_parameter());
  var->SetStopGradient(message.stop_gradient());
  if (type.has_selected_rows()) ReadTensorDesc(type.selected_rows(), var);
  if (type.has_lod_tensor() || type.has_tensor_array()) {
    const auto& desc = type.has_lod_tensor() ? type.lod_tensor() : type.tensor_array();
    ReadTensorDesc(desc.tensor(), var);
    PADDLE_ENFORCE_LE(desc.lod_level(), kMaxLoDLevels,
                      errors::InvalidArgument("a tensor can have at most %d levels of LoD, not %d",
                                              kMaxLoDLevels, desc.lod_level()));
    var->SetLoDLevel(desc.lod_level());
  }
} catch (phi::EnforceNotMet& error) {
  error.AddContext("in the declaration of " + var->Name());
  throw;
}

// The blocks must form a shallow tree, both by who runs them and by whose variables they see. Code
// that walks a program then needs no guard against cycles, deep recursion or repeated visits.
void CheckBlocks(const proto::ProgramDesc& program) {
  std::vector<int> depths(program.blocks_size());
  std::vector<bool> is_run(program.blocks_size());
  for (int id = 0; id < program.blocks_size(); ++id) {
    if (id > 0) {
      const int parent = program.blocks(id).parent_idx();
      PADDLE_ENFORCE(parent >= 0 && parent < id,
                     errors::InvalidArgument("block %d cannot lie in block %d", id, parent));
      depths[id] = std::max(depths[id], depths[parent] + 1);
    }
    PADDLE_ENFORCE_LE(
        depths[id], kMaxBlockDepth,
        errors::InvalidArgument("blocks are nested more than %d deep", kMaxBlockDepth));
    for (const proto::OpDesc& op : program.blocks(id).ops()) {
      for (const proto::OpDesc::Attr& attr : op.attrs()) {
        if (attr.type() != proto::BLOCK) continue;
        const int child = attr.block_idx();
        PADDLE_ENFORCE(child < program.blocks_size(),
                       errors::InvalidArgument("the program is truncated: %s runs block %d of %d",
                                               op.type(), child, program.blocks_size()));
        PADDLE_ENFORCE_GT(
            child, id,
            errors::InvalidArgument("%s in block %d cannot run block %d", op.type(), id, child));
        PADDLE_ENFORCE(!is_run[child],
                       errors::InvalidArgument("block %d has more than one owner", child));
        is_run[child] = true;
        depths[child] = depths[id] + 1;
      }
    }
  }
}

}  // namespace

ProgramDesc ProgramFromProtobuf(std::string_view bytes, ProgramFormat format) {
  // Two bytes of a file can make a message of hundreds.
  pb::ArenaOptions counted;
  counted.max_block_size = size_t{64} << 10;
  counted.block_alloc = [](size_t size) {
    phi::CheckInterruption();
    return phi::AllocateCounted(size);
  };
  counted.block_dealloc = phi::FreeCounted;
  pb::Arena arena(counted);
  auto* message = pb::Arena::CreateMessage<proto::ProgramDesc>(&arena);
  Parse(bytes, format, message);
  PADDLE_ENFORCE_GT(message->blocks_size(), 0,
                    errors::InvalidArgument("it is not a Paddle program: it has no blocks"));
  ProgramSize size;
  for (const proto::BlockDesc& block : message->blocks())
    size.AddBlock(block.ops_size(), block.vars_size());
  size.CheckLimits();
  phi::CheckRoomFor(arena.SpaceUsed(), 1);  // The descriptions take about as much again.
  CheckBlocks(*message);

  ProgramDesc program;
  program.SetVersion(message->version().version());
  for (int id = 0; id < message->blocks_size(); ++id) {
    const proto::BlockDesc& source = message->blocks(id);
    BlockDesc* block = id == 0 ? program.MutableBlock(0) : program.AppendBlock(source.parent_idx());
    for (const proto::VarDesc& var : source.vars()) ReadVar(var, block->Var(var.name()));
    for (const proto::OpDesc& op : source.ops()) block->AppendOp(ReadOp(op));
  }
  return program;
}

phi::MetaTensor TensorDescFromProtobuf(std::string_view bytes) {
  proto::VarType::TensorDesc message;
  Parse(bytes, ProgramFormat::kBinary, &message);
  return {phi::DataTypeFromCode(message.data_type()), ReadDims(message)};
}

}  // namespace skiff::framework
