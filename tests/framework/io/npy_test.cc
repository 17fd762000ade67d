#include "skiff/framework/io/npy.h"

#include "tests/support/op_test.h"

namespace skiff::testing {
namespace {

using framework::ParseNpy;
using framework::SerializeNpy;
using namespace std::string_literals;

std::string File(const std::string& header, const std::string& elements) {
  return "\x93NUMPY\1\0"s + static_cast<char>(header.size()) + '\0' + header + elements;
}

std::string Array(const std::string& descr, const std::string& shape, const std::string& elements) {
  return File("{'descr': '" + descr + "', 'fortran_order': False, 'shape': " + shape + ", }\n",
              elements);
}

::testing::AssertionResult IsRefused(const std::string& file, const std::string& pattern,
                                     DataType wanted = DataType::UNDEFINED) {
  return Refuses([&] { ParseNpy(file, wanted); }, pattern);
}

TEST(Npy, WritesWhatNumPyWrites) {
  const std::string header = "{'descr': '<i2', 'fortran_order': False, 'shape': (2,), }";
  EXPECT_EQ(SerializeNpy(Tensor<int16_t>({2}, {1, -2})),
            File(header + std::string(117 - header.size(), ' ') + "\n", "\1\0\xFE\xFF"s));
}

TEST(Npy, ReadsBackEveryDtypeAndRank) {
  for (const DenseTensor& tensor :
       {Iota({}), Iota({0}), Iota({2, 0, 3}), Iota({2, 3, 4}), Tensor<bool>({2}, {true, false}),
        Tensor<uint8_t>({1}, {200}), Tensor<int8_t>({1}, {-100}), Tensor<int32_t>({1}, {-7}),
        Tensor<int64_t>({1}, {INT64_MIN}), Tensor<double>({1}, {0.1}),
        Tensor<phi::float16>({1}, {phi::float16(1.5F)}),
        Tensor<phi::bfloat16>({1}, {phi::bfloat16(-2.5F)})}) {
    EXPECT_TRUE(TensorsMatch(ParseNpy(SerializeNpy(tensor)), tensor, 0));
  }
}

TEST(Npy, ReadsHeadersOfOtherWriters) {
  const std::string header = R"({"shape":(2L,3L),"fortran_order":True,"descr":"u1"})";
  EXPECT_TRUE(TensorsMatch(ParseNpy(File(header, "\1\2\3\4\5\6")),
                           Tensor<uint8_t>({2, 3}, {1, 3, 5, 2, 4, 6})));
}

TEST(Npy, AnyByteButZeroIsTrue) {
  EXPECT_EQ(ParseNpy(Array("|b1", "(1,)", "\7")).bytes()[0], std::byte{1});
}

TEST(Npy, IntegersConvertOnlyIfTheyFit) {
  EXPECT_TRUE(TensorsMatch(ParseNpy(Array(">i2", "(2,)", "\xFF\x80\0\x7F"s), DataType::INT8),
                           Tensor<int8_t>({2}, {-128, 127})));
  EXPECT_TRUE(IsRefused(Array(">i2", "()", "\xFF\x7F"), "-129.*int8", DataType::INT8));
  EXPECT_TRUE(IsRefused(Array("|u1", "()", "\x80"), "128.*int8", DataType::INT8));
  EXPECT_TRUE(IsRefused(Array("|i1", "()", "\xFF"), "-1.*uint8", DataType::UINT8));
  EXPECT_TRUE(IsRefused(Array("<u8", "()", std::string(8, '\xFF')), "18446744073709551615.*int64",
                        DataType::INT64));
}

TEST(Npy, AFileCutAnywhereIsRefused) {
  const std::string file = SerializeNpy(Iota({3}));
  for (size_t size = 0; size < file.size(); ++size) {
    EXPECT_TRUE(IsRefused(file.substr(0, size), "truncated|not an .npy")) << size;
  }
}

TEST(Npy, AHeaderIsNotTrustedForItsSize) {
  EXPECT_TRUE(IsRefused(Array("<f4", "(1000000000000,)", ""), "truncated"));
  EXPECT_TRUE(IsRefused(Array("<f4", "(4294967296, 4294967296)", ""), "overflows"));
  EXPECT_TRUE(IsRefused(Array("<f4", "(1,1,1,1,1,1,1,1,1,1)", "1234"), "9"));
}

TEST(Npy, MalformedHeadersAreRefused) {
  for (const char* shape : {"(-1,)", "(1 1)", "(,)", "[1]", "(99999999999999999999,)", "(1"}) {
    EXPECT_TRUE(IsRefused(Array("|u1", shape, "1"), "malformed")) << shape;
  }
  for (const char* header : {"", "{", "{}", "{'descr", "{'descr': '|u1', 'shape': ()}"}) {
    EXPECT_TRUE(IsRefused(File(header, "1"), "malformed")) << header;
  }
  EXPECT_TRUE(IsRefused("\x93NUMPY\4\0\0\0\0\0"s, "version 4"));
  EXPECT_TRUE(IsRefused(Array("<c8", "()", "12345678"), "'<c8'"));
}

}  // namespace
}  // namespace skiff::testing
