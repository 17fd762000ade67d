#include "skiff/framework/io/parameters.h"

#include <algorithm>
#include <bit>
#include <map>

#include "skiff/framework/io/foreign_files.h"
#include "skiff/framework/io/protobuf.h"
#include "skiff/phi/common/caught_error.h"
#include "skiff/phi/core/budget.h"

namespace skiff::framework {
namespace {

static_assert(std::endian::native == std::endian::little, "records are read and written as is");

constexpr uint32_t kRecordVersion = 0;
// Far more than any real record has. It keeps a damaged one from costing memory.
constexpr uint32_t kMaxDescBytes = 1024;

template <typename T>
T ReadNumber(ByteReader* reader) {
  T number;
  reader->Read(&number, sizeof(T));
  return number;
}

template <typename T>
void WriteNumber(T number, AtomicFileWriter* writer) {
  writer->Write(&number, sizeof(T));
}

void CheckHeader(bool sound, const ByteReader& reader) {
  PADDLE_ENFORCE(sound, errors::InvalidArgument("%s is damaged, or is not a file of parameters",
                                                reader.name()));
}

phi::LoD ReadLoD(ByteReader* reader) {
  const auto levels = ReadNumber<uint64_t>(reader);
  CheckHeader(levels <= uint64_t{kMaxLoDLevels}, *reader);
  phi::LoD lod(levels);
  for (std::vector<int64_t>& offsets : lod) {
    const auto size = ReadNumber<uint64_t>(reader);
    CheckHeader(size % sizeof(int64_t) == 0, *reader);
    reader->Require(size);
    offsets.resize(size / sizeof(int64_t));
    reader->Read(offsets.data(), size);
  }
  return lod;
}

bool Matches(const phi::MetaTensor& tensor, const VarDesc& var) {
  const phi::DDim& declared = var.GetShape();
  if (tensor.dtype() != var.GetDataType() || !tensor.dims().IsKnown()) return false;
  // Scalars had the shape [1] before there were 0-D tensors.
  if (tensor.rank() + declared.size() == 1) return tensor.numel() == 1 && declared.Product() == 1;
  return std::equal(declared.begin(), declared.end(), tensor.dims().begin(), tensor.dims().end(),
                    [](int64_t want, int64_t got) { return want < 0 || want == got; });
}

void CheckMatches(const phi::MetaTensor& tensor, const VarDesc& var, std::string_view holder) {
  PADDLE_ENFORCE(Matches(tensor, var),
                 errors::InvalidArgument(
                     "%s does not match the program: it has %s for %s, which is declared %s%s",
                     holder, tensor, var.Name(), var.GetDataType(), var.GetShape()));
}

phi::DenseTensor ReadRecord(const VarDesc& var, const ParameterFilter& wanted,
                            ByteReader* reader) try {
  CheckHeader(ReadNumber<uint32_t>(reader) == kRecordVersion, *reader);
  phi::LoD lod = ReadLoD(reader);
  CheckHeader(ReadNumber<uint32_t>(reader) == kRecordVersion, *reader);
  const auto desc_size = ReadNumber<uint32_t>(reader);
  CheckHeader(desc_size <= kMaxDescBytes, *reader);
  const phi::MetaTensor meta = TensorDescFromProtobuf(reader->ReadString(desc_size));
  CheckMatches(meta, var, reader->name());
  CheckHeader(lod.empty() || meta.rank() > 0, *reader);
  if (!lod.empty()) phi::CheckLoD(lod, meta.dims()[0]);
  reader->Require(phi::MultiplyDims(meta.numel(), static_cast<int64_t>(SizeOf(meta.dtype()))));

  phi::DenseTensor tensor;
  tensor.share_meta(meta);
  tensor.set_lod(std::move(lod));
  if (wanted && !wanted(var.Name(), tensor)) {
    reader->Skip(tensor.nbytes());
    return tensor;
  }
  tensor.Reserve(phi::HostAllocator(), tensor.nbytes());
  reader->Read(tensor.bytes(), tensor.nbytes());
  if (tensor.dtype() == phi::DataType::BOOL) {
    // Reading any other byte as a bool is undefined.
    for (std::byte& byte : std::span(tensor.bytes(), tensor.nbytes())) {
      byte = std::min(byte, std::byte{1});
    }
  }
  return tensor;
} catch (...) {
  throw phi::CaughtError(phi::Format("while reading %s from %s", var.Name(), reader->name()));
}

void WriteRecord(const phi::DenseTensor& tensor, AtomicFileWriter* writer) {
  WriteNumber(kRecordVersion, writer);
  WriteNumber<uint64_t>(tensor.lod().size(), writer);
  for (const std::vector<int64_t>& offsets : tensor.lod()) {
    WriteNumber<uint64_t>(offsets.size() * sizeof(int64_t), writer);
    writer->Write(offsets.data(), offsets.size() * sizeof(int64_t));
  }
  WriteNumber(kRecordVersion, writer);
  const std::string desc = TensorDescToProtobuf(tensor);
  WriteNumber(static_cast<uint32_t>(desc.size()), writer);
  writer->Write(desc);
  writer->Write(tensor.bytes(), tensor.nbytes());
}

bool HasRecord(const VarDesc& var) {
  const VarType type = var.GetType();
  return var.Persistable() && type != VarType::FEED_MINIBATCH && type != VarType::FETCH_LIST &&
         type != VarType::READER && type != VarType::RAW;
}

}  // namespace

ParameterList ListParameters(const ProgramDesc& program) {
  std::map<std::string_view, const VarDesc*> by_name;
  for (int id = 0; id < program.Size(); ++id) {
    for (const auto& [name, var] : program.Block(id).AllVars()) {
      if (!HasRecord(var)) continue;
      PADDLE_ENFORCE_EQ(var.GetType(), VarType::DENSE_TENSOR,
                        errors::Unimplemented("the parameter %s is not a dense tensor", name));
      by_name.emplace(name, &var);
    }
  }
  ParameterList parameters;
  for (const auto& [name, var] : by_name) parameters.push_back(var);
  return parameters;
}

void ReadCombinedParameters(const ParameterList& parameters, ByteReader* reader, Scope* scope,
                            const ParameterFilter& wanted) {
  const std::string head = reader->Peek(kSignatureBytes);
  if (!parameters.empty() && !head.starts_with('\0')) RefuseForeignModel(head, reader->name());
  for (const VarDesc* var : parameters) {
    phi::CheckInterruption();
    scope->SetTensor(var->Name(), ReadRecord(*var, wanted, reader));
  }
  PADDLE_ENFORCE_EQ(
      reader->remaining(), 0U,
      errors::InvalidArgument("%s does not match the program: %d bytes follow the last parameter",
                              reader->name(), reader->remaining()));
}

void WriteCombinedParameters(const ParameterList& parameters, const Scope& scope,
                             AtomicFileWriter* writer) {
  for (const VarDesc* var : parameters) {
    const phi::DenseTensor& tensor = scope.GetTensor(var->Name());
    PADDLE_ENFORCE(
        tensor.initialized() && tensor.layout() == phi::DataLayout::NCHW &&
            tensor.place() == phi::Place(),
        errors::InvalidArgument("the parameter %s is not a row-major host tensor", var->Name()));
    CheckMatches(tensor, *var, "the scope");
    WriteRecord(tensor, writer);
  }
}

}  // namespace skiff::framework
