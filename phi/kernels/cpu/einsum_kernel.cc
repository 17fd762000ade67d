// Two operands make a batch of matrix products. Labels that both have are the batch if the output
// has them too, and else the depth. The output's other labels are the rows or the columns. What is
// left belongs to one operand alone, and is summed beforehand.
#include "skiff/phi/infermeta/einsum.h"

#include <algorithm>
#include <optional>

#include "skiff/phi/kernels/cpu/common.h"
#include "skiff/phi/kernels/funcs/gemm.h"
#include "skiff/phi/kernels/funcs/strided_copy.h"
#include "skiff/phi/kernels/funcs/strided_loop.h"

namespace skiff::phi {
namespace {

// Below this many multiplications, a plain loop is done before Gemm has packed its operands.
constexpr int64_t kLeastGemmWork = 128;

// A row-major tensor, addressed by label. A repeated label walks the diagonal, and one of size 1
// counts as absent, which makes it broadcast.
class Labeled {
 public:
  Labeled(const std::string& labels, const DDim& dims) {
    const DDim strides = RowMajorStrides(dims);
    for (int axis = 0; axis < dims.size(); ++axis) {
      if (dims[axis] == 1) continue;
      if (!Has(labels[axis])) labels_ += labels[axis];
      strides_[labels[axis]] += strides[axis];
    }
  }

  const std::string& labels() const { return labels_; }
  bool Has(char label) const { return labels_.find(label) != std::string::npos; }
  DDim Strides(const std::string& labels) const {
    DDim strides;
    for (char label : labels) strides.push_back(strides_[label]);
    return strides;
  }

 private:
  std::string labels_;
  std::array<int64_t, 'z' + 1> strides_{};
};

std::string Within(std::string labels, const Labeled& tensor) {
  std::erase_if(labels, [&](char label) { return !tensor.Has(label); });
  return labels;
}

std::string Without(std::string labels, const Labeled& tensor) {
  std::erase_if(labels, [&](char label) { return tensor.Has(label); });
  return labels;
}

// Moves elements from one tensor to another, summing over the labels that the target lacks.
struct Transfer {
  Transfer(const EinsumEquation& equation, const Labeled& from, const Labeled& to)
      : dims(equation.Dims(to.labels())),
        from_strides(from.Strides(to.labels())),
        to_strides(to.Strides(to.labels())),
        summed(equation.Dims(Without(from.labels(), to)),
               {from.Strides(Without(from.labels(), to))}) {}

  template <typename T>
  void Run(const CPUContext& dev_ctx, const T* from, T* to) const {
    if (summed.row_size() == 1) {
      funcs::StridedCopy(dev_ctx, dims, sizeof(T), reinterpret_cast<const std::byte*>(from),
                         from_strides, reinterpret_cast<std::byte*>(to), to_strides);
      return;
    }
    funcs::StridedLoop<2>(dims, {from_strides, to_strides}).ForEach([&](const auto& kept) {
      double sum = 0;
      summed.ForEach([&](const auto& offset) { sum += from[kept[0] + offset[0]]; });
      to[kept[1]] = static_cast<T>(sum);
    });
  }

  DDim dims;
  DDim from_strides;
  DDim to_strides;
  funcs::StridedLoop<1> summed;
};

// An operand or the output, as a batch of matrices.
struct Matrices {
  DDim batch_strides;
  int64_t row_stride = 0;
  int64_t column_stride = 0;
  // If the tensor's own memory has no such form, the way to or from scratch memory that does.
  std::optional<Transfer> staging;
};

struct EinsumPlan : KernelPlan {
  bool needs_zeros = false;  // Off the output's diagonal, or for sums of nothing.
  bool has_terms = false;
  std::optional<Transfer> unary;

  bool swapped = false;  // The second operand is the left factor.
  DDim batch;
  int64_t rows = 0;
  int64_t columns = 0;
  int64_t depth = 0;
  Matrices left;
  Matrices right;
  Matrices product;
};

Matrices AsMatrices(const EinsumEquation& equation, const Labeled& tensor, const std::string& batch,
                    const std::string& rows, const std::string& columns, bool is_output) {
  const auto merged = [&](const std::string& labels) {
    return funcs::StridedLoop<1>(equation.Dims(labels), {tensor.Strides(labels)});
  };
  const auto down = merged(rows);
  const auto across = merged(columns);
  const std::string order = batch + rows + columns;
  const bool rows_are_dense = columns.empty() || across.row_strides()[0] == 1;
  if (order.size() == tensor.labels().size() && down.rank() == 1 && across.rank() == 1 &&
      (rows_are_dense || !is_output)) {
    return {tensor.Strides(batch), down.row_strides()[0], across.row_strides()[0], {}};
  }
  const Labeled staged(order, equation.Dims(order));
  return {staged.Strides(batch), equation.Dims(columns).Product(), 1,
          is_output ? Transfer(equation, staged, tensor) : Transfer(equation, tensor, staged)};
}

EinsumPlan PlanEinsum(const CPUContext& /*dev_ctx*/, TensorList operands, const std::string& text,
                      DenseTensor* out) {
  std::vector<DDim> dims;
  for (const DenseTensor* operand : operands) dims.push_back(operand->dims());
  const EinsumEquation equation(text, dims);
  const Labeled output(equation.output(), out->dims());
  EinsumPlan plan;
  plan.has_terms = dims.front().Product() != 0 && dims.back().Product() != 0;
  plan.needs_zeros = !plan.has_terms || equation.Dims(output.labels()).Product() != out->numel();
  if (!plan.has_terms) return plan;

  Labeled left(equation.operand(0), dims[0]);
  if (operands.size() == 1) {
    plan.unary.emplace(equation, left, output);
    return plan;
  }
  Labeled right(equation.operand(1), dims[1]);
  // Gemm writes whole rows, so the output's last label should be a column.
  plan.swapped = !output.labels().empty() && !right.Has(output.labels().back());
  if (plan.swapped) std::swap(left, right);
  const std::string batch = Within(Within(output.labels(), left), right);
  const std::string rows = Without(output.labels(), right);
  const std::string columns = Without(output.labels(), left);
  const std::string depth = Without(Within(left.labels(), right), output);
  plan.batch = equation.Dims(batch);
  plan.rows = equation.Dims(rows).Product();
  plan.columns = equation.Dims(columns).Product();
  plan.depth = equation.Dims(depth).Product();
  plan.left = AsMatrices(equation, left, batch, rows, depth, false);
  plan.right = AsMatrices(equation, right, batch, depth, columns, false);
  plan.product = AsMatrices(equation, output, batch, rows, columns, true);
  return plan;
}

template <typename T>
void Multiply(const CPUContext& dev_ctx, const EinsumPlan& plan, funcs::Matrix<T> a,
              funcs::Matrix<T> b, T* c) {
  const int64_t outputs = plan.rows * plan.columns;
  if (outputs > 1 && outputs * plan.depth >= kLeastGemmWork) {
    funcs::Gemm(dev_ctx, plan.rows, plan.columns, plan.depth, a, b, c, plan.product.row_stride);
    return;
  }
  for (int64_t i = 0; i < plan.rows; ++i) {
    for (int64_t j = 0; j < plan.columns; ++j) {
      double sum = 0;
      for (int64_t k = 0; k < plan.depth; ++k) {
        sum += a.data[i * a.row_stride + k * a.column_stride] *
               b.data[k * b.row_stride + j * b.column_stride];
      }
      c[i * plan.product.row_stride + j] = static_cast<T>(sum);
    }
  }
}

template <typename T, typename Context>
void EinsumKernel(const Context& dev_ctx, TensorList operands, const EinsumPlan& plan,
                  DenseTensor* out) {
  T* result = dev_ctx.template Alloc<T>(out);
  if (plan.needs_zeros) std::fill_n(result, out->numel(), T{0});
  if (!plan.has_terms) return;
  if (plan.unary) return plan.unary->Run(dev_ctx, operands[0]->data<T>(), result);

  ScratchGuard scratch(dev_ctx);
  const auto stage = [&](const Matrices& form, const DenseTensor* operand) -> const T* {
    if (!form.staging) return operand->data<T>();
    T* staged = scratch.Alloc<T>(form.staging->dims.Product());
    form.staging->Run(dev_ctx, operand->data<T>(), staged);
    return staged;
  };
  const T* left = stage(plan.left, operands[plan.swapped ? 1 : 0]);
  const T* right = stage(plan.right, operands[plan.swapped ? 0 : 1]);
  const std::optional<Transfer>& unstage = plan.product.staging;
  T* product = unstage ? scratch.Alloc<T>(unstage->dims.Product()) : result;
  const funcs::StridedLoop<3> batch(
      plan.batch, {plan.left.batch_strides, plan.right.batch_strides, plan.product.batch_strides});
  batch.ForEach([&](const auto& offsets) {
    Multiply<T>(dev_ctx, plan, {left + offsets[0], plan.left.row_stride, plan.left.column_stride},
                {right + offsets[1], plan.right.row_stride, plan.right.column_stride},
                product + offsets[2]);
  });
  if (unstage) unstage->Run(dev_ctx, product, result);
}

}  // namespace

PD_REGISTER_KERNEL(einsum, CPU, ALL_LAYOUT, EinsumKernel, float, double) {
  kernel->SetPlanner(PlanEinsum);
}

}  // namespace skiff::phi
