// The answers that the operator must give, which `skiff check-op` cannot know. Each case runs on
// every dtype, layout and device that has a kernel.
#include <cstdio>
#include <exception>

#include "skiff/framework/testing/op_test.h"
#include "skiff/phi/backends/plugin.h"

using skiff::testing::OpTest;
using skiff::testing::Random;
using skiff::testing::Tensor;

// The argument is the plug-in's file.
int main(int argc, char** argv) try {
  skiff::phi::LoadPlugin(argc > 1 ? argv[1] : "scaled_tanh_op.so");

  OpTest("scaled_tanh")
      .Input("X", Tensor<float>({3}, {-1, 0, 20}))
      .Attr("alpha", 3.0F)
      .Expect("Out", Tensor<float>({3}, {-2.2847825, 0, 3}))
      .Run();
  OpTest("scaled_tanh").Input("X", Random({2, 3}, /*seed=*/1)).CheckGrad();

  std::puts("scaled_tanh passes");
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
