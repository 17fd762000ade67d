#include "skiff/framework/io/model.h"

#include <limits>

#include "skiff/framework/io/file.h"
#include "tests/framework/io/pir_text.h"
#include "tests/support/temporary_folder.h"

namespace skiff::testing {
namespace {

using namespace std::string_literals;
using namespace framework;  // NOLINT(google-build-using-namespace)

// float32[2], byte by byte as Paddle writes it.
std::string Record(float first, float second) {
  const float elements[] = {first, second};
  return std::string(16, '\0') + "\x04\0\0\0\x08\x05\x10\x02"s +
         std::string(reinterpret_cast<const char*>(elements), sizeof(elements));
}

ProgramDesc WithParameters(const std::vector<std::string>& names, const DDim& dims = {2},
                           DataType dtype = DataType::FLOAT32) {
  ProgramDesc program;
  for (const std::string& name : names) {
    VarDesc* var = program.MutableBlock(0)->Var(name);
    var->SetPersistable(true);
    var->SetDataType(dtype);
    var->SetShape(dims);
  }
  program.AddFetchTarget(names[0]);
  return program;
}

std::string Binary(const ProgramDesc& program) {
  return SerializeProgram(program, ProgramFormat::kBinary);
}

std::string Text(const ProgramDesc& program) {
  return SerializeProgram(program, ProgramFormat::kText);
}

using Files = std::map<std::string, std::string>;

// A model with the parameters w_10 and w_2, which sort in that order.
class ModelFiles : public ::testing::Test {
 protected:
  static Model Load(const Files& files, const std::string& name = "") {
    const TemporaryFolder folder;
    for (const auto& [file, bytes] : files) WriteFile(folder / file, bytes);
    return LoadModel(folder / name);
  }

  static void ExpectWeights(const Model& model) {
    EXPECT_TRUE(TensorsMatch(model.parameters.GetTensor("w_10"), Iota({2}, 1)));
    EXPECT_TRUE(TensorsMatch(model.parameters.GetTensor("w_2"), Iota({2}, 3)));
  }

  static void ExpectRefusal(const Files& files, const std::string& pattern) {
    EXPECT_TRUE(Refuses([&] { Load(files); }, pattern));
  }

  const ProgramDesc program_ = WithParameters({"w_2", "w_10"});
  const std::string binary_ = Binary(program_);
  const std::string json_ = pir::Program({pir::Parameter(1, "w_2", pir::Type("f32", {2})),
                                          pir::Parameter(2, "w_10", pir::Type("f32", {2}))});
  const std::string params_ = Record(1, 2) + Record(3, 4);
};

TEST_F(ModelFiles, EveryLayoutLoads) {
  const Files layouts[] = {
      {{"any.pdmodel", binary_},
       {"any.pdiparams", params_},
       {"config.json", "{}"},
       {"._any.pdmodel", "x"}},
      {{"any.json", json_}, {"any.pdiparams", params_}},
      {{"both.json", json_}, {"both.pdmodel", binary_}, {"both.pdiparams", params_}},
      {{"__model__", binary_}, {"__params__", params_}},
      {{"__model__", binary_}, {"params", params_}},
      {{"model", binary_}, {"params", params_}},
      {{"__model__", binary_}, {"w_10", Record(1, 2)}, {"w_2", Record(3, 4)}},
      {{"__model__.json", json_}, {"w_10", Record(1, 2)}, {"w_2", Record(3, 4)}},
  };
  for (const Files& files : layouts) ExpectWeights(Load(files));
}

TEST_F(ModelFiles, TheFormatIsFoundByContent) {
  for (const std::string& program : {binary_, Text(program_), json_}) {
    ExpectWeights(Load({{"m.bin", program}, {"m.pdiparams", params_}}, "m.bin"));
    ExpectWeights(LoadModelFromBuffers(program, params_));
  }
}

TEST_F(ModelFiles, ABinaryProgramMayStartLikeJson) {
  std::string bytes;
  for (std::string name = "w"; !bytes.starts_with("\n{") && name.size() < 100; name += "w") {
    ProgramDesc program;
    program.MutableBlock(0)->Var(name);
    bytes = Binary(program);
  }
  ASSERT_TRUE(bytes.starts_with("\n{"));
  EXPECT_EQ(ParseProgram(bytes).Block(0).AllVars().size(), 1U);
}

TEST_F(ModelFiles, TextFromWindowsReadsTheSame) {
  for (const std::string& text : {Text(program_), "\n" + json_ + "\n"}) {
    std::string windows = "\xef\xbb\xbf";
    for (char c : text) windows += c == '\n' ? "\r\n"s : std::string(1, c);
    EXPECT_EQ(Text(ParseProgram(windows)), Text(ParseProgram(text)));
  }
}

TEST_F(ModelFiles, ParametersMayLieElsewhere) {
  const TemporaryFolder folder;
  WriteFile(folder / "a.pdmodel", binary_);
  WriteFile(folder / "weights.bin", params_);
  ExpectWeights(LoadModel(folder / "a.pdmodel", folder / "weights.bin"));
}

TEST_F(ModelFiles, ForeignFilesAreNamed) {
  const std::pair<std::string, std::string> cases[] = {
      {"", "is empty"},
      {"version https://git-lfs.github.com/spec/v1\noid sha256:00\n", "is a Git LFS pointer"},
      {"\x80\x04\x95 weights", "is a Python pickle"},
      {"\x08\x07\x12\x07pytorch", "is an ONNX model"},
      {std::string(257, 'a') + "ustar\0"s + "00", "is a tar archive"},
  };
  for (const auto& [bytes, pattern] : cases) {
    ExpectRefusal({{"m.pdmodel", bytes}, {"m.pdiparams", params_}}, "m.pdmodel " + pattern);
    ExpectRefusal({{"m.pdmodel", binary_}, {"m.pdiparams", bytes}}, "m.pdiparams " + pattern);
  }
  ExpectRefusal({{"m.pdmodel", params_}}, "starts like a file of parameters");
  ExpectRefusal({{"m.json", "{}"}, {"m.pdiparams", params_}}, "not a Paddle program");
  ExpectRefusal({{"m.pdmodel", "blocks {\n  oops"}}, "protobuf text: line 2");
}

TEST_F(ModelFiles, AFolderWithoutOneModelSaysWhatItHas) {
  ExpectRefusal({{"best.pdparams", "\x80\x04"}}, "no model in .*best.pdparams is a checkpoint");
  ExpectRefusal({{"ocr.tar", "x"}}, "ocr.tar is a tar archive");
  ExpectRefusal({{"m.pdmodel", binary_}}, "parameters are missing.*m.pdiparams");
  ExpectRefusal({{"__model__", binary_}, {"w_2", Record(3, 4)}}, "cannot read .*w_10");
  const Files two = {{"det.pdmodel", binary_}, {"rec.json", json_}, {"rec.pdiparams", params_}};
  ExpectRefusal(two, R"(several models \(det.pdmodel, rec.json\))");
  ExpectWeights(Load(two, "rec.json"));
}

TEST_F(ModelFiles, AFileCutAnywhereIsRefused) {
  for (size_t size = 1; size < params_.size(); ++size) {
    EXPECT_TRUE(
        Refuses([&] { LoadModelFromBuffers(binary_, params_.substr(0, size)); }, "truncated"));
  }
  for (const std::string& program : {binary_, json_}) {
    EXPECT_TRUE(Refuses([&] { ParseProgram(program.substr(0, program.size() / 2)); }, "truncated"));
  }
}

TEST(Parameters, ARecordMustMatchItsDeclaration) {
  const auto refuses = [](const ProgramDesc& program, const std::string& bytes,
                          const char* pattern) {
    return Refuses([&] { LoadModelFromBuffers(Binary(program), bytes); }, pattern);
  };
  EXPECT_TRUE(refuses(WithParameters({"w"}, {2, 1}), Record(1, 2), R"(declared float32\[2, 1\])"));
  EXPECT_TRUE(refuses(WithParameters({"w"}, {2}, DataType::INT32), Record(1, 2), "declared int32"));
  EXPECT_TRUE(refuses(WithParameters({"w"}), Record(1, 2) + "x", "1 bytes follow the last"));
  // 2^49 elements: the length is checked before any memory is asked for.
  const std::string huge =
      std::string(16, '\0') + "\x0b\0\0\0\x08\x05\x10\x80\x80\x80\x80\x80\x80\x80\x01"s;
  EXPECT_TRUE(refuses(WithParameters({"w"}, {-1}), huge, "truncated"));
}

TEST(Parameters, ANameCannotReachOutsideTheFolder) {
  const TemporaryFolder folder;
  CreateFolder(folder / "model/layer");
  for (const char* file : {"outside", "model/layer/w"}) WriteFile(folder / file, Record(1, 2));
  const auto load = [&](const std::string& name) {
    WriteFile(folder / "model/__model__", Binary(WithParameters({name})));
    return LoadModel(folder / "model", folder / "model");
  };
  EXPECT_TRUE(TensorsMatch(load("layer/w").parameters.GetTensor("layer/w"), Iota({2}, 1)));
  for (const std::string& name : {"../outside"s, "layer/../../outside"s, folder / "outside"}) {
    EXPECT_TRUE(Refuses([&] { load(name); }, "names a file outside"));
  }
}

TEST(Protobuf, EveryKindOfAttributeSurvivesBothForms) {
  using phi::Scalar;
  const int64_t large = std::numeric_limits<int64_t>::max();
  const AttributeMap attrs = {{"bool", true},
                              {"bools", std::vector<bool>{true, false}},
                              {"int", -3},
                              {"ints", Ints{}},
                              {"long", large},
                              {"longs", Longs{large, -1}},
                              {"float", 0.1F},
                              {"floats", Floats{std::numeric_limits<float>::infinity()}},
                              {"double", 0.1},
                              {"doubles", std::vector<double>{1e300}},
                              {"scalar", Scalar(large)},
                              {"scalars", std::vector<Scalar>{true, 0.5}},
                              {"string", "模型\n"},
                              {"strings", std::vector<std::string>{"a", ""}},
                              {"block", BlockRef{1}},
                              {"blocks", std::vector<BlockRef>{{1}}},
                              {"var", VarRef{"w"}},
                              {"vars", std::vector<VarRef>{{"w"}}}};
  ProgramDesc program = WithParameters({"w"});
  program.AppendBlock(0)->Var("array")->SetType(VarType::TENSOR_ARRAY);
  program.MutableBlock(0)
      ->AppendOp(OpDesc("any", {{"X", {"w", "w"}}}, {}, attrs))
      ->SetAttr("dtype", DataType::INT64);
  for (const std::string& bytes : {Binary(program), Text(program)}) {
    const ProgramDesc loaded = ParseProgram(bytes);
    EXPECT_EQ(Binary(loaded), Binary(program));
    const OpDesc& op = loaded.Block(0).AllOps().back();
    EXPECT_EQ(op.GetAttr("dtype").Get<int>(), 3);
    for (const auto& [name, value] : attrs) {
      EXPECT_EQ(op.GetAttr(name).type(), value.type()) << name;
      EXPECT_EQ(ToString(op.GetAttr(name)), ToString(value)) << name;
    }
  }
}

TEST(Protobuf, ABlockCannotRunItselfOrAMissingOne) {
  for (const auto& [block, pattern] :
       {std::pair{0, "cannot run block 0"}, {1, "runs block 1 of 1"}}) {
    ProgramDesc program;
    program.MutableBlock(0)->AppendOp(OpDesc("while", {}, {}, {{"sub_block", BlockRef{block}}}));
    EXPECT_TRUE(Refuses([&] { ParseProgram(Binary(program)); }, pattern));
  }
}

TEST_F(ModelFiles, SavingWritesPaddlesRecords) {
  const TemporaryFolder folder;
  const Model model = LoadModelFromBuffers(binary_, params_);
  for (ProgramFormat format : {ProgramFormat::kBinary, ProgramFormat::kText}) {
    SaveModel(model.program, model.parameters, folder / "new/folder", format);
    EXPECT_EQ(ReadFile(folder / "new/folder/model.pdiparams"), params_);
    ExpectWeights(LoadModel(folder / "new/folder"));
  }
}

TEST_F(ModelFiles, AFailedSaveLeavesTheFolderAsItWas) {
  const TemporaryFolder folder;
  Model model = LoadModelFromBuffers(binary_, params_);
  SaveModel(model.program, model.parameters, folder.path());
  model.parameters.SetTensor("w_10", Iota({2}, 9));
  model.parameters.SetTensor("w_2", Iota({3}));
  EXPECT_TRUE(Refuses([&] { SaveModel(model.program, model.parameters, folder.path()); },
                      "the scope does not match the program"));
  ExpectWeights(LoadModel(folder.path()));
  EXPECT_EQ(std::distance(std::filesystem::directory_iterator(folder.path()), {}), 2);
}

TEST(Parameters, ALoDIsSavedWithItsTensor) {
  const TemporaryFolder folder;
  Scope scope;
  scope.SetTensor("w", WithLoD(Iota({3, 2}), {0, 1, 3}));
  SaveModel(WithParameters({"w"}, {3, 2}), scope, folder.path());
  EXPECT_TRUE(
      TensorsMatch(LoadModel(folder.path()).parameters.GetTensor("w"), scope.GetTensor("w")));
}

}  // namespace
}  // namespace skiff::testing
