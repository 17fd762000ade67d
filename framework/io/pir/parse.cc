#include <simdjson.h>

#include <algorithm>
#include <limits>
#include <optional>
#include <utility>

#include "skiff/framework/io/pir/program.h"
#include "skiff/framework/program/limits.h"
#include "skiff/framework/program/program_desc.h"
#include "skiff/phi/core/budget.h"
#include "skiff/phi/core/memory_account.h"

namespace skiff::framework::pir {
namespace {

// Reading a missing key, or a value as the wrong type, throws simdjson_error.
using Json = simdjson::dom::element;
using JsonArray = simdjson::dom::array;
using phi::DataType;

std::string_view Tag(Json json) { return json["#"]; }

std::optional<Json> Find(Json json, std::string_view key) {
  Json found;
  if (json[key].get(found) != simdjson::SUCCESS) return std::nullopt;
  return found;
}

DataType ElementType(std::string_view tag) {
  constexpr std::pair<std::string_view, DataType> kTypes[] = {
      {"0.t_f32", DataType::FLOAT32},   {"0.t_i64", DataType::INT64},
      {"0.t_i32", DataType::INT32},     {"0.t_bool", DataType::BOOL},
      {"0.t_f64", DataType::FLOAT64},   {"0.t_f16", DataType::FLOAT16},
      {"0.t_bf16", DataType::BFLOAT16}, {"0.t_ui8", DataType::UINT8},
      {"0.t_i8", DataType::INT8},       {"0.t_i16", DataType::INT16}};
  for (const auto& [name, dtype] : kTypes) {
    if (name == tag) return dtype;
  }
  return DataType::UNDEFINED;
}

phi::IntArray Integers(JsonArray json) {
  phi::IntArray integers;
  for (Json element : json) integers.push_back(int64_t{element});
  return integers;
}

TensorType ParseTensorType(Json json) {
  const std::string_view tag = Tag(json);
  const bool is_array = tag == "1.t_dense_tensor_array";
  // Only operators that Skiff lacks make other types, and those are reported by name.
  if (!is_array && tag != "0.t_dtensor") return {.kind = VarType::RAW};
  const JsonArray fields = json["D"];
  return {is_array ? VarType::TENSOR_ARRAY : VarType::DENSE_TENSOR, ElementType(Tag(fields.at(0))),
          phi::DDim(Integers(fields.at(1)))};
}

Value ParseValue(Json json, std::string_view id_key) {
  const Json type = json["TT"];
  Value value{.id = json[id_key], .is_list = Tag(type) == "0.t_vec"};
  if (value.is_list) {
    for (Json element : JsonArray(type["D"])) value.types.push_back(ParseTensorType(element));
  } else if (Tag(type) != "NULL") {
    value.types.push_back(ParseTensorType(type));
  }
  return value;
}

// JSON has no infinities or NaN, so they are spelled under a key of their own.
double ParseReal(Json json) {
  const std::optional<Json> special = Find(json, "VD");
  if (!special) return json["D"];
  const std::string_view name = *special;
  if (name == "NaN") return std::numeric_limits<double>::quiet_NaN();
  PADDLE_ENFORCE(name == "INF" || name == "-INF",
                 errors::InvalidArgument("\"%s\" is not a number", name));
  return (name == "INF" ? 1 : -1) * std::numeric_limits<double>::infinity();
}

std::optional<phi::Scalar> ParseNumber(Json json) {
  const std::string_view tag = Tag(json);
  if (tag == "0.a_bool") return bool{json["D"]};
  if (tag == "0.a_i32" || tag == "0.a_i64" || tag == "0.a_index") {
    const int64_t number = json["D"];
    if (tag == "0.a_i32" && std::in_range<int>(number)) return static_cast<int>(number);
    return number;
  }
  if (tag == "0.a_f32") return static_cast<float>(ParseReal(json));
  if (tag == "0.a_f64") return ParseReal(json);
  if (tag == "1.a_scalar") {
    const Json number = json["D"].at(1);
    if (number.is_bool()) return bool{number};
    if (number.is_int64()) return int64_t{number};
    if (number.is_number()) return double{number};
  }
  return std::nullopt;
}

// The plainest types that hold a number of this dtype, and a list of them.
std::pair<AttrType, AttrType> PlainTypes(DataType dtype) {
  if (dtype == DataType::BOOL) return {AttrType::kBool, AttrType::kBools};
  if (dtype == DataType::INT32) return {AttrType::kInt, AttrType::kInts};
  if (dtype == DataType::FLOAT32) return {AttrType::kFloat, AttrType::kFloats};
  if (dtype == DataType::FLOAT64) return {AttrType::kDouble, AttrType::kDoubles};
  return {AttrType::kLong, AttrType::kLongs};
}

Attribute ParseList(JsonArray json) {
  std::vector<phi::Scalar> numbers;
  std::vector<std::string> strings;
  for (Json element : json) {
    if (const auto number = ParseNumber(element)) {
      numbers.push_back(*number);
    } else {
      strings.emplace_back(Tag(element) == "0.a_str" ? std::string_view(element["D"])
                                                     : Tag(element));
    }
  }
  if (!strings.empty()) return strings;
  const DataType dtype = numbers.empty() ? DataType::INT64 : numbers[0].dtype();
  const bool uniform =
      std::ranges::count(numbers, dtype, &phi::Scalar::dtype) == std::ssize(numbers);
  const Attribute list(std::move(numbers));
  return uniform ? list.ConvertTo(PlainTypes(dtype).second) : list;
}

Attribute ParseDataType(std::string_view name) {
  if (name.starts_with("Undefined")) return DataType::UNDEFINED;
  if (name.starts_with("complex") || name.starts_with("float8")) return std::string(name);
  return phi::DataTypeFromName(name);
}

// What Skiff cannot hold becomes a string. An operator that needs the value then refuses it by
// name, where leaving it out would bring in the default.
Attribute ParseAttribute(Json json) {
  if (const auto number = ParseNumber(json)) {
    return Attribute(*number).ConvertTo(PlainTypes(number->dtype()).first);
  }
  const std::string_view tag = Tag(json);
  if (tag == "0.a_array") return ParseList(json["D"]);
  if (tag == "1.a_intarray") return Integers(json["D"]);
  if (tag == "1.a_dtype") return ParseDataType(json["D"]);
  const std::optional<Json> data = Find(json, "D");
  return std::string(data && data->is_string() ? std::string_view(*data) : tag);
}

class BlockParser {
 public:
  Block ParseRegion(Json region, int depth) {
    PADDLE_ENFORCE_LE(
        depth, kMaxBlockDepth,
        errors::InvalidArgument("blocks are nested more than %d deep", kMaxBlockDepth));
    const JsonArray blocks = region["blocks"];
    PADDLE_ENFORCE_LE(blocks.size(), 1U, errors::Unimplemented("a region has several blocks"));
    Block block;
    for (Json json : blocks) {
      for (Json argument : JsonArray(json["args"])) {
        block.arguments.push_back(ParseValue(argument, "#"));
      }
      for (Json op : JsonArray(json["ops"])) block.ops.push_back(ParseOp(op, depth));
    }
    return block;
  }

 private:
  Op ParseOp(Json json, int depth) {
    Op op;
    op.name = Tag(json);
    op.position = count_++;
    kMaxOperators.Check(count_);
    phi::CheckInterruption();
    if (op.name == "p") {
      op.attrs["name"] = std::string(std::string_view(json["A"].at(3)));
      op.results.push_back(ParseValue(json["O"], "%"));
      return op;
    }
    for (Json attr : JsonArray(json["A"])) {
      const std::string_view name = attr["N"];
      if (name == "struct_name" || Tag(attr["AT"]) == "1.a_place") continue;
      op.attrs.emplace(name, ParseAttribute(attr["AT"]));
    }
    for (Json operand : JsonArray(json["I"])) op.operands.push_back(int64_t{operand["%"]});
    for (Json result : JsonArray(json["O"])) op.results.push_back(ParseValue(result, "%"));
    if (const std::optional<Json> regions = Find(json, "regions")) {
      for (Json region : JsonArray(*regions)) op.blocks.push_back(ParseRegion(region, depth + 1));
    }
    return op;
  }

  int count_ = 0;
};

}  // namespace

const Attribute& Op::Attr(std::string_view key) const {
  const auto found = attrs.find(key);
  PADDLE_ENFORCE(found != attrs.end(),
                 errors::InvalidArgument("%s has no attribute %s", name, key));
  return found->second;
}

ValueId Op::Operand(size_t index) const {
  PADDLE_ENFORCE_LT(index, operands.size(),
                    errors::InvalidArgument("%s has no operand %d", name, index));
  return operands[index];
}

const Value& Op::Result() const {
  PADDLE_ENFORCE_EQ(results.size(), 1U,
                    errors::InvalidArgument("%s has %d results, not one", name, results.size()));
  return results[0];
}

Block Parse(std::string_view json) {
  // The parser's tape and the operators that are read from it.
  constexpr size_t kBytesForEachByte = 8;
  phi::CheckRoomFor(json.size(), kBytesForEachByte);
  simdjson::dom::parser parser;
  Json document;
  const simdjson::error_code status = parser.parse(json.data(), json.size()).get(document);
  PADDLE_ENFORCE(
      status == simdjson::SUCCESS,
      errors::InvalidArgument("cannot parse it as JSON, so it is truncated or damaged: %s",
                              simdjson::error_message(status)));
  std::string_view magic;
  PADDLE_ENFORCE(document["base_code"]["magic"].get(magic) == simdjson::SUCCESS && magic == "pir",
                 errors::InvalidArgument("it is JSON, but not a Paddle program: it lacks the "
                                         "magic \"pir\""));
  try {
    return BlockParser().ParseRegion(document["program"]["regions"].at(0), 0);
  } catch (const simdjson::simdjson_error& error) {
    PADDLE_THROW(errors::InvalidArgument("it is not a valid PIR program: %s", error.what()));
  }
}

}  // namespace skiff::framework::pir
