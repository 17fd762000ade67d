// The files of this folder are what devices run. They are written in the common subset of OpenCL C
// 1.2, CUDA C++ and host C++, include only one another, and know nothing of tensors.
//
// An *item* is a function that a device calls once for each `i` below a count, in any order:
//
//   typedef struct {
//     float factor;
//   } TimesParams;
//
//   SKIFF_ITEM(Times, GLOBAL const T* x, GLOBAL T* out) { out[i] = x[i] * p->factor; }
//
// It has an element type `T`, its parameters at `p`, and pointers to device memory, which may be
// null and may alias. Parameters are of types that lie alike in all three languages: Index, int,
// float, Long, and arrays and structs of those. OpenCL reserves the names `kernel`, `constant`,
// `local`, `global` and `half`.
#pragma once

#ifdef __OPENCL_VERSION__

// Each program is compiled for one type, so there `T` is a typedef.
#define SKIFF_ITEMS_BEGIN
#define SKIFF_ITEMS_END
#define SKIFF_FUNCTION static inline __attribute__((always_inline))
#define SKIFF_GENERIC SKIFF_FUNCTION
#define SKIFF_ITEM(Name, ...) static inline void Name(Index i, const Name##Params* p, __VA_ARGS__)
#define SKIFF_UNROLL _Pragma("unroll")
#define GLOBAL __global

typedef int Index;
typedef long Long;

#else

#include <cmath>
#include <cstdint>

#define SKIFF_ITEMS_BEGIN namespace skiff::phi::portable {
#define SKIFF_ITEMS_END }

#ifdef __CUDACC__
#define SKIFF_FUNCTION __host__ __device__ inline
#else
#define SKIFF_FUNCTION inline
#endif

#ifdef __CUDA_ARCH__
#define SKIFF_UNROLL _Pragma("unroll")
#else
#define SKIFF_UNROLL
#endif

// A function that has `T` among the types of its parameters.
#define SKIFF_GENERIC   \
  template <typename T> \
  SKIFF_FUNCTION

// A module that compiles items apart from the host's code can define this first, to hear of each.
#ifndef SKIFF_ON_ITEM
#define SKIFF_ON_ITEM(Name)
#endif

#define SKIFF_ITEM(Name, ...)                                              \
  template <typename T>                                                    \
  struct Name {                                                            \
    using Element = T;                                                     \
    using Params = Name##Params;                                           \
    static constexpr const char* kName = #Name;                            \
    static constexpr const char* kFile = __FILE__;                         \
    static SKIFF_FUNCTION void Run(Index i, const Params* p, __VA_ARGS__); \
  };                                                                       \
  SKIFF_ON_ITEM(Name)                                                      \
  SKIFF_GENERIC void Name<T>::Run(Index i, [[maybe_unused]] const Params* p, __VA_ARGS__)
#define GLOBAL

namespace skiff::phi::portable {

// Devices divide 32 bits several times faster than 64. Launch refuses tensors that need more.
using Index = int32_t;
using Long = int64_t;

// The overloads for float, which OpenCL C has built in.
// NOLINTBEGIN(misc-unused-using-decls)
using std::ceil, std::copysign, std::fabs, std::floor, std::fma, std::fmod, std::rint, std::round,
    std::trunc;
using std::cos, std::erf, std::erfc, std::sin, std::tanh;
using std::exp, std::expm1, std::log, std::log1p, std::pow, std::sqrt;
// NOLINTEND(misc-unused-using-decls)

}  // namespace skiff::phi::portable

#endif

SKIFF_ITEMS_BEGIN

// NOLINTNEXTLINE(misc-redundant-expression): isnan does not take integers everywhere.
SKIFF_GENERIC bool IsNan(T x) { return x != x; }

SKIFF_ITEMS_END
