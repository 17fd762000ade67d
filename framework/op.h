// The one header that a file of operators and CPU kernels needs. docs/custom-operators.md is the
// guide, and examples/custom_op the example.
#pragma once

#include "skiff/framework/registry/op_registry.h"
#include "skiff/phi/backends/cpu/cpu_context.h"
#include "skiff/phi/core/dense_tensor.h"
#include "skiff/phi/core/kernel_registry.h"
#include "skiff/phi/infermeta/common.h"
