#include "skiff/framework/io/npy.h"

#include <algorithm>
#include <bit>
#include <charconv>
#include <cstring>
#include <optional>

#include "absl/strings/str_join.h"
#include "skiff/framework/io/file.h"
#include "skiff/framework/io/foreign_files.h"
#include "skiff/phi/common/caught_error.h"
#include "skiff/phi/core/strides.h"
#include "skiff/phi/kernels/funcs/strided_loop.h"

namespace skiff::framework {
namespace {

namespace errors = phi::errors;
using phi::DataType;
using phi::DDim;
using phi::DenseTensor;

static_assert(std::endian::native == std::endian::little);

constexpr std::string_view kMagic = "\x93NUMPY";
constexpr size_t kVersionBytes = 2;
constexpr size_t kDataAlignment = 64;

// An element type as NumPy spells it: "f4" is kind 'f' and size 4.
struct ElementType {
  char kind = 0;
  size_t size = 0;

  bool operator==(const ElementType&) const = default;
  bool IsInteger() const { return kind == 'i' || kind == 'u'; }
};

ElementType ElementTypeOf(DataType dtype) {
  const size_t size = phi::SizeOf(dtype);
  if (dtype == DataType::BOOL) return {'b', size};
  if (dtype == DataType::UINT8 || dtype == DataType::BFLOAT16) return {'u', size};
  return {phi::IsFloating(dtype) ? 'f' : 'i', size};
}

struct Header {
  std::string_view descr;
  bool fortran_order = false;
  DDim shape;

  bool IsBigEndian() const { return descr.starts_with('>'); }

  // Of kind 0 for all that is not a plain real number.
  ElementType Type() const {
    const std::string_view code =
        descr.substr(std::min(descr.find_first_not_of("<>|="), size_t{1}));
    for (std::string_view known :
         {"b1", "i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8", "f2", "f4", "f8"}) {
      if (code == known) return {code[0], static_cast<size_t>(code[1] - '0')};
    }
    return {};
  }

  std::string TypeName() const {
    const auto [kind, size] = Type();
    if (kind == 0) return phi::Format("the dtype '%s'", descr);
    if (kind == 'b') return "bool";
    return phi::Format("%s%d", kind == 'f' ? "float" : kind == 'u' ? "uint" : "int", 8 * size);
  }
};

// Reads a Python literal such as {'descr': '<f4', 'fortran_order': False, 'shape': (2, 3), }.
class HeaderParser {
 public:
  explicit HeaderParser(std::string_view text) : rest_(text) {}

  Header Parse() {
    std::optional<std::string_view> descr;
    std::optional<bool> fortran_order;
    std::optional<DDim> shape;
    Require(Accept("{"));
    ParseItems("}", [&] {
      const std::string_view key = ParseString();
      Require(Accept(":"));
      if (key == "descr") {
        PADDLE_ENFORCE(!Accept("["), errors::InvalidArgument("a structured array is no tensor"));
        descr = ParseString();
      } else if (key == "fortran_order") {
        fortran_order = Accept("True");
        Require(*fortran_order || Accept("False"));
      } else {
        Require(key == "shape" && Accept("("));
        shape.emplace();
        ParseItems(")", [&] { shape->push_back(ParseSize()); });
      }
    });
    Require(descr && !descr->empty() && fortran_order && shape);
    return {*descr, *fortran_order, *shape};
  }

 private:
  static void Require(bool condition) {
    PADDLE_ENFORCE(condition, errors::InvalidArgument("the .npy header is malformed"));
  }

  bool Accept(std::string_view token) {
    rest_.remove_prefix(std::min(rest_.find_first_not_of(" \t\n"), rest_.size()));
    if (!rest_.starts_with(token)) return false;
    rest_.remove_prefix(token.size());
    return true;
  }

  // Items between commas, perhaps with a comma after the last.
  template <typename ParseItem>
  void ParseItems(std::string_view closer, const ParseItem& parse_item) {
    while (!Accept(closer)) {
      parse_item();
      Require(Accept(",") || rest_.starts_with(closer));
    }
  }

  std::string_view ParseString() {
    const char quote = Accept("'") ? '\'' : '"';
    Require(quote == '\'' || Accept("\""));
    const size_t end = rest_.find(quote);
    Require(end != std::string_view::npos);
    const std::string_view text = rest_.substr(0, end);
    rest_.remove_prefix(end + 1);
    return text;
  }

  int64_t ParseSize() {
    int64_t size = 0;
    const auto [end, error] = std::from_chars(rest_.data(), rest_.data() + rest_.size(), size);
    Require(error == std::errc() && size >= 0);
    rest_.remove_prefix(end - rest_.data());
    Accept("L");  // Python 2 marks long integers.
    return size;
  }

  std::string_view rest_;
};

std::string_view Take(size_t count, std::string_view* bytes) {
  PADDLE_ENFORCE_LE(count, bytes->size(), errors::InvalidArgument("the .npy header is truncated"));
  const std::string_view taken = bytes->substr(0, count);
  bytes->remove_prefix(count);
  return taken;
}

// Leaves `bytes` at the elements.
Header TakeHeader(std::string_view* bytes) {
  PADDLE_ENFORCE(!bytes->starts_with("PK"),
                 errors::InvalidArgument("this is an .npz archive, not an .npy file. Write one "
                                         "array with numpy.save"));
  PADDLE_ENFORCE(bytes->starts_with(kMagic), errors::InvalidArgument("this is not an .npy file"));
  bytes->remove_prefix(kMagic.size());
  const int version = static_cast<uint8_t>(Take(kVersionBytes, bytes)[0]);
  PADDLE_ENFORCE(version >= 1 && version <= 3,
                 errors::Unimplemented("version %d of the .npy format is unknown", version));
  const std::string_view field = Take(version == 1 ? sizeof(uint16_t) : sizeof(uint32_t), bytes);
  uint32_t length = 0;
  std::memcpy(&length, field.data(), field.size());
  return HeaderParser(Take(length, bytes)).Parse();
}

DataType ChooseDataType(const Header& header, DataType wanted) {
  const ElementType stored = header.Type();
  if (wanted == DataType::UNDEFINED) {
#define SKIFF_MATCH(type, tag, name) \
  if (stored == ElementTypeOf(DataType::tag)) return DataType::tag;
    SKIFF_FOR_EACH_DATA_TYPE(SKIFF_MATCH)
#undef SKIFF_MATCH
    PADDLE_THROW(errors::Unimplemented("no tensor can hold %s", header.TypeName()));
  }
  const bool converts = wanted == DataType::FLOAT32 ? stored == ElementTypeOf(DataType::FLOAT64)
                                                    : phi::IsInteger(wanted) && stored.IsInteger();
  PADDLE_ENFORCE(
      stored == ElementTypeOf(wanted) || converts,
      errors::InvalidArgument("the array holds %s where %s%s is needed", header.TypeName(), wanted,
                              wanted == DataType::BFLOAT16 ? " (stored as uint16)" : ""));
  return wanted;
}

int64_t SignExtend(uint64_t bits, size_t size) {
  const size_t spare = 64 - 8 * size;
  return static_cast<int64_t>(bits << spare) >> spare;
}

// From the bits of a stored element to those of one of `dtype`, as ChooseDataType allows.
uint64_t Convert(uint64_t bits, ElementType stored, DataType dtype) {
  if (dtype == DataType::BOOL) return bits != 0 ? 1 : 0;
  if (stored == ElementTypeOf(dtype)) return bits;
  if (dtype == DataType::FLOAT32) {
    return std::bit_cast<uint32_t>(static_cast<float>(std::bit_cast<double>(bits)));
  }
  const bool is_signed = stored.kind == 'i';
  const int64_t value = is_signed ? SignExtend(bits, stored.size) : static_cast<int64_t>(bits);
  const int64_t narrowed =
      dtype == DataType::UINT8 ? value & 0xFF : SignExtend(value, phi::SizeOf(dtype));
  PADDLE_ENFORCE(narrowed == value && (is_signed || value >= 0),
                 errors::InvalidArgument("the array holds %s, which does not fit in %s",
                                         is_signed ? phi::Print(value) : phi::Print(bits), dtype));
  return value;
}

DDim ColumnMajorStrides(DDim dims) {
  std::reverse(dims.begin(), dims.end());
  DDim strides = phi::RowMajorStrides(dims);
  std::reverse(strides.begin(), strides.end());
  return strides;
}

void ConvertElements(const Header& header, std::string_view bytes, DenseTensor* tensor) {
  const char* elements = bytes.data();
  const ElementType stored = header.Type();
  const DDim strides =
      header.fortran_order ? ColumnMajorStrides(header.shape) : phi::RowMajorStrides(header.shape);
  const size_t size = tensor->element_size();
  std::byte* next = tensor->bytes();
  phi::funcs::StridedLoop<1>(header.shape, {strides}).ForEach([&](const auto& offsets) {
    uint64_t bits = 0;
    std::memcpy(&bits, elements + offsets[0] * stored.size, stored.size);
    if (header.IsBigEndian()) bits = __builtin_bswap64(bits) >> (64 - 8 * stored.size);
    bits = Convert(bits, stored, tensor->dtype());
    std::memcpy(next, &bits, size);
    next += size;
  });
}

}  // namespace

DenseTensor ParseNpy(std::string_view bytes, DataType wanted) {
  const Header header = TakeHeader(&bytes);
  const DataType dtype = ChooseDataType(header, wanted);
  // Checked before any memory is taken on the header's word.
  const size_t size = phi::MetaTensor(dtype, header.shape).numel() * header.Type().size;
  PADDLE_ENFORCE_LE(size, bytes.size(),
                    errors::InvalidArgument("the array is truncated: %s%s takes %d bytes, not %d",
                                            header.TypeName(), header.shape, size, bytes.size()));
  DenseTensor tensor(dtype, header.shape);
  const bool is_verbatim = header.Type() == ElementTypeOf(dtype) && dtype != DataType::BOOL &&
                           !header.fortran_order && !header.IsBigEndian();
  if (is_verbatim) {
    std::memcpy(tensor.bytes(), bytes.data(), size);
  } else {
    ConvertElements(header, bytes, &tensor);
  }
  return tensor;
}

DenseTensor LoadNpy(const std::string& path, DataType wanted) {
  ByteReader reader(path);
  const std::string head = reader.Peek(kSignatureBytes);
  RefuseForeignArray(head, path);
  try {
    // Any other file, however large, is refused on its first bytes.
    return ParseNpy(head.starts_with(kMagic) ? reader.ReadString(reader.remaining()) : head,
                    wanted);
  } catch (...) {
    throw phi::CaughtError("in " + path);
  }
}

std::string SerializeNpy(const DenseTensor& tensor) {
  PADDLE_ENFORCE_NE(tensor.dtype(), DataType::UNDEFINED,
                    errors::PreconditionNotMet("the tensor holds no data"));
  PADDLE_ENFORCE(tensor.layout() != phi::DataLayout::NHWC || tensor.rank() < 3,
                 errors::InvalidArgument("only a row-major tensor can be saved"));
  const auto [kind, size] = ElementTypeOf(tensor.dtype());
  std::string header =
      phi::Format("{'descr': '%s%s%d', 'fortran_order': False, 'shape': (%s%s), }",
                  size == 1 ? "|" : "<", std::string(1, kind), size,
                  absl::StrJoin(tensor.dims(), ", "), tensor.rank() == 1 ? "," : "");
  const size_t unpadded = kMagic.size() + kVersionBytes + sizeof(uint16_t) + header.size() + 1;
  header.append((kDataAlignment - unpadded % kDataAlignment) % kDataAlignment, ' ');
  header += '\n';

  std::string bytes(kMagic);
  bytes += {1, 0, static_cast<char>(header.size() & 0xFF), static_cast<char>(header.size() >> 8)};
  bytes += header;
  bytes.append(reinterpret_cast<const char*>(tensor.bytes()), tensor.nbytes());
  return bytes;
}

void SaveNpy(const std::string& path, const DenseTensor& tensor) {
  WriteFile(path, SerializeNpy(tensor));
}

}  // namespace skiff::framework
