// Products with a matrix of weights, and their epilogues.
#include "plugins/portable/epilogue.h"
#include "plugins/portable/matmul.h"
#include "skiff/phi/infermeta/fused.h"

namespace skiff::phi::portable {
namespace {

void Linear(const CustomContext& dev_ctx, const DenseTensor& x, const DenseTensor& weight,
            bool transposed, int64_t k, const DDim& sums, const DenseTensor* bias,
            const DenseTensor* residual, const Epilogue& epilogue, DenseTensor* out) {
  const int last = sums.size() - 1;
  const FusedOutput output(dev_ctx, sums, last, bias, residual, out);
  Multiply<float>(dev_ctx, {1, sums.Product(0, last), sums[last], k}, 1, MatrixOf<float>(x, k),
                  MatrixOf<float>(weight, weight.dims()[1], transposed), output.sums());
  output.Finish(epilogue);
}

void FusedLinearKernel(const CustomContext& dev_ctx, const DenseTensor& input,
                       const DenseTensor& weight, const DenseTensor* bias,
                       const DenseTensor* residual, bool transposed, int row_dims,
                       Activation::Kind activation, const std::vector<float>& activation_args,
                       const std::vector<float>& output_affine, DenseTensor* out) {
  Linear(dev_ctx, input, weight, transposed, weight.dims()[transposed ? 1 : 0],
         LinearDims(input, weight, transposed, row_dims), bias, residual,
         MakeEpilogue(activation, activation_args, output_affine), out);
}

void FcKernel(const CustomContext& dev_ctx, const DenseTensor& x, const DenseTensor& weight,
              const DenseTensor* bias, int row_dims, Activation::Kind activation, bool /*padded*/,
              DenseTensor* out) {
  Linear(
      dev_ctx, x, weight, false, x.dims().Product(row_dims, x.rank()), out->dims(), bias, nullptr,
      {.activation = static_cast<int>(activation), .alpha = 0, .beta = 0, .scale = 1, .shift = 0},
      out);
}

}  // namespace

SKIFF_REGISTER_PORTABLE(fused_linear, FusedLinearKernel, float) {}
SKIFF_REGISTER_PORTABLE(fc, FcKernel, float) {}

}  // namespace skiff::phi::portable
