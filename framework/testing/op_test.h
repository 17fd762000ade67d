// The declarative operator test: state one case, and it runs on every key of the operator.
//
//   OpTest("scale").Input("X", Tensor<float>({2}, {1, 2})).Attr("scale", 3.0F)
//       .Expect("Out", Tensor<float>({2}, {3, 6})).Run();
//
// A fault is thrown as phi::EnforceNotMet, so it serves a plain main as well as a test framework.
#pragma once

#include <string>
#include <vector>

#include "skiff/framework/program/op_desc.h"
#include "skiff/phi/core/dense_tensor.h"

#pragma GCC visibility push(default)
namespace skiff::testing {

using Ints = std::vector<int>;
using Longs = std::vector<int64_t>;
using Floats = std::vector<float>;
using phi::DataType;
using phi::DDim;
using phi::DenseTensor;

template <typename T>
DenseTensor Tensor(const DDim& dims, const std::vector<T>& values) {
  return phi::MakeTensor<T>(dims, values);
}
// float32: first, first + step...
DenseTensor Iota(const DDim& dims, double first = 0, double step = 1);
// float32, uniform in [low, high), and the same for the same seed.
DenseTensor Random(const DDim& dims, int seed, float low = -1, float high = 1);
DenseTensor Converted(const DenseTensor& tensor, DataType dtype);
DenseTensor WithLoD(DenseTensor tensor, const Longs& offsets);

// How `got` differs from `want` in dims, dtype or elements; empty if it does not. Floats may differ
// by tolerance * (|want| + the largest |want|), and NaN equals NaN. A LoD is compared where `want`
// has one.
std::string Mismatch(const DenseTensor& got, const DenseTensor& want, double tolerance = 1e-5);

// The CPU, and each device that SKIFF_TEST_DEVICES names: "opencl,gpu:0". They must be there.
const std::vector<phi::Place>& TestedPlaces();

class OpTest {
 public:
  explicit OpTest(std::string type);
  ~OpTest();

  // Call them again to add to a duplicable slot. A slot may be one that overrides an attribute.
  OpTest& Input(const std::string& slot, DenseTensor tensor);
  OpTest& Expect(const std::string& slot, DenseTensor tensor);
  OpTest& Attr(const std::string& name, framework::Attribute value);
  OpTest& Tolerance(double tolerance);
  // The case holds for the dtypes given and no others.
  OpTest& OnlyTheseDtypes();

  // Runs the case on each place, layout and instruction set, and again for each other dtype that
  // has a kernel and can hold the values: tensors of the key's dtype are converted, floats to any
  // number type and integers to integers. Also checks that the kernel writes all of its outputs and
  // nothing else, that InferMeta agrees with the result when any one size is unknown, and that what
  // the maker promises is true.
  void Run();
  // Checks the gradients of these inputs through these outputs against finite differences, in
  // float64 if the operator has that. Then it checks those in float32 against them, on each place,
  // layout and instruction set, with passes on and off, and for each input alone. By default the
  // inputs are all that get a gradient, and the outputs all whose gradient the grad operator reads,
  // or else the first. Only a duplicable output needs an Expect, to tell how many it has.
  void CheckGrad(const std::vector<std::string>& inputs = {},
                 const std::vector<std::string>& outputs = {});
  // The case must be refused, with a message in which the POSIX extended regular expression occurs.
  // It needs no Expect.
  void ExpectRefusal(const std::string& pattern);

  struct Argument {
    std::string slot;
    DenseTensor tensor;
  };
  struct Case {
    std::string type;
    std::vector<Argument> inputs;
    std::vector<Argument> outputs;
    framework::AttributeMap attrs;
    double tolerance = 1e-5;
  };

 private:
  Case case_;
  bool other_dtypes_ = true;
};

}  // namespace skiff::testing
#pragma GCC visibility pop
