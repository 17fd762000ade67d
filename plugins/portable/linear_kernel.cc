// Products with a matrix of weights, and their epilogues.
#include "plugins/portable/epilogue.h"
#include "plugins/portable/matmul.h"
#include "skiff/phi/infermeta/fused.h"
#include "skiff/phi/kernels/funcs/optional.h"

namespace skiff::phi::portable {
namespace {

// `weight` has `k` rows that count, or that many columns if it is transposed.
void Linear(const CustomContext& dev_ctx, const DenseTensor& x, const DenseTensor& weight,
            bool transposed, int64_t k, const DDim& sums, const DenseTensor* bias,
            const DenseTensor* residual, const Epilogue& epilogue, DenseTensor* out) {
  const int last = sums.size() - 1;
  const GemmSizes sizes = {1, sums.Product(0, last), sums[last], k};
  const auto a = MatrixOf<float>(x, k);
  const auto b = MatrixOf<float>(weight, weight.dims()[1], transposed);
  const bool broadcasts = residual != nullptr && residual->dims() != sums;
  if (k > 0 && out->numel() > 0 && !broadcasts &&
      TryGemmWithEpilogue(dev_ctx, sizes, a, b, funcs::DataOrNull<float>(bias),
                          funcs::DataOrNull<float>(residual), epilogue,
                          dev_ctx.Alloc<float>(out))) {
    return;
  }
  const FusedOutput output(dev_ctx, sums, last, bias, residual, out);
  Multiply<float>(dev_ctx, sizes, 1, a, b, output.sums());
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
