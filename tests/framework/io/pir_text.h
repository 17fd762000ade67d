// Writes PIR's JSON for tests, which would be unreadable by hand.
#pragma once

#include <string>
#include <vector>

#include "skiff/framework/executor/executor.h"
#include "skiff/framework/io/model.h"
#include "tests/support/op_test.h"

namespace skiff::testing::pir {

using phi::Format;
using Texts = std::vector<std::string>;

inline std::string List(const Texts& items) { return phi::Print(items); }

inline std::string Tagged(const std::string& tag, const std::string& data) {
  return Format(R"({"#":"%s","D":%s})", tag, data);
}

inline std::string Type(const char* element, const Longs& dims, const char* tag = "0.t_dtensor") {
  return Tagged(tag, Format(R"([{"#":"0.t_%s"},%s,"NCHW",[],0])", element, dims));
}

inline std::string Attr(const char* name, const char* tag, const std::string& data) {
  return Format(R"({"AT":%s,"N":"%s"})", Tagged(tag, data), name);
}

inline std::string Text(const char* name, const char* text, const char* tag = "0.a_str") {
  return Attr(name, tag, Format("\"%s\"", text));
}

inline std::string Integers(const char* name, const Longs& values) {
  Texts elements;
  for (int64_t value : values) elements.push_back(Tagged("0.a_i64", std::to_string(value)));
  return Attr(name, "0.a_array", List(elements));
}

struct Value {
  int id;
  std::string type;
};

inline std::string Values(const char* key, const std::vector<Value>& values) {
  Texts items;
  for (const Value& value : values)
    items.push_back(Format(R"({"%s":%d,"TT":%s})", key, value.id, value.type));
  return List(items);
}

inline std::string Region(const Texts& ops, const std::vector<Value>& arguments = {}) {
  return Format(R"({"blocks":[{"args":%s,"ops":%s}]})", Values("#", arguments), List(ops));
}

inline std::string Op(const char* name, const Ints& operands,
                      const std::vector<Value>& results = {}, const Texts& attrs = {},
                      const Texts& regions = {}) {
  Texts uses;
  for (int id : operands) uses.push_back(Format(R"({"%%":%d})", id));
  return Format(R"({"#":"%s","A":%s,"I":%s,"O":%s,"regions":%s})", name, List(attrs), List(uses),
                Values("%", results), List(regions));
}

inline std::string Parameter(int id, const char* name, const std::string& type) {
  return Format(R"({"#":"p","A":[0,1,1,"%s"],"O":{"%%":%d,"TT":%s}})", name, id, type);
}

inline std::string Data(int id, const char* name, const std::string& type) {
  return Op("1.data", {}, {{id, type}}, {Text("name", name)});
}

inline std::string Fetch(int id, int column = 0) {
  return Op("1.fetch", {id}, {},
            {Text("name", Format("out%d", column).c_str()),
             Attr("col", "0.a_i32", std::to_string(column))});
}

// int64[1].
inline std::string Full(int id, int64_t value) {
  return Op("1.full", {}, {{id, Type("i64", {1})}},
            {Attr("shape", "1.a_intarray", "[1]"), Attr("value", "0.a_f64", std::to_string(value)),
             Text("dtype", "int64", "1.a_dtype")});
}

inline std::string FullIntArray(int id, const Longs& values) {
  return Op("1.full_int_array", {}, {{id, Type("i64", {std::ssize(values)})}},
            {Integers("value", values), Text("dtype", "int64", "1.a_dtype")});
}

inline std::string Program(const Texts& ops) {
  return Format(R"({"base_code":{"magic":"pir","version":3},"program":{"regions":[%s]}})",
                Region(ops));
}

inline framework::ProgramDesc Load(const Texts& ops) {
  return framework::ParseProgram(Program(ops));
}

inline std::vector<DenseTensor> Results(const framework::ProgramDesc& program,
                                        const framework::FeedMap& feeds) {
  framework::Scope scope;
  return framework::Executor(phi::CPUPlace(), 1).Run(program, &scope, feeds);
}

// The types of block 0's operators, without feed and fetch.
inline Texts OpTypes(const framework::ProgramDesc& program) {
  Texts types;
  for (const framework::OpDesc& op : program.Block(0).AllOps()) {
    if (op.Type() != "feed" && op.Type() != "fetch") types.push_back(op.Type());
  }
  return types;
}

// The last of that type in block 0.
inline framework::OpDesc FindOp(const framework::ProgramDesc& program, const std::string& type) {
  framework::OpDesc found;
  for (const framework::OpDesc& op : program.Block(0).AllOps()) {
    if (op.Type() == type) found = op;
  }
  EXPECT_EQ(found.Type(), type);
  return found;
}

}  // namespace skiff::testing::pir
