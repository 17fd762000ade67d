// Converts between any two dtypes. T is double if either of them is, and otherwise float, so that
// a device without doubles has all other casts.
#pragma once

#include "plugins/portable/items/prelude.h"

SKIFF_ITEMS_BEGIN

// Numbered as DataType is.
enum {
  kBool = 0,
  kInt16 = 1,
  kInt32 = 2,
  kInt64 = 3,
  kFloat16 = 4,
  kFloat32 = 5,
  kFloat64 = 6,
  kUint8 = 20,
  kInt8 = 21,
  kBfloat16 = 22,
};

typedef struct {
  int from;
  int to;
  int rounds;  // To the nearest 16-bit float, and not toward zero.
} CastParams;

typedef union {
  float value;
  unsigned int bits;
} FloatBits;

SKIFF_FUNCTION float FromBits(unsigned int bits) {
  FloatBits both;
  both.bits = bits;
  return both.value;
}

SKIFF_FUNCTION unsigned int ToBits(float value) {
  const FloatBits both = {value};
  return both.bits;
}

// Drops the lowest `count` bits. If it rounds, ties go to even.
SKIFF_FUNCTION unsigned int Shorten(unsigned int bits, int count, int rounds) {
  if (rounds) bits += (1U << (count - 1)) - 1 + (bits >> count & 1);
  return bits >> count;
}

// The exponent of a float16 is biased by 112 less than a float's, and its unit is 2^-24.
SKIFF_FUNCTION float FromFloat16(unsigned int bits) {
  const unsigned int size = bits & 0x7fff;
  const float value = size < 0x400    ? (float)size * 0x1p-24F
                      : size < 0x7c00 ? FromBits((size << 13) + (112U << 23))
                                      : FromBits(size << 13 | 0x7f800000);
  return bits & 0x8000 ? -value : value;
}

SKIFF_FUNCTION unsigned int ToFloat16(float value, int rounds) {
  const unsigned int sign = ToBits(value) >> 16 & 0x8000;
  const float size = fabs(value);
  if (size < 0x1p-14F) return sign | (unsigned int)(rounds ? rint(size * 0x1p24F) : size * 0x1p24F);
  if (rounds ? size < 65520 : size <= 65504) {
    return sign | Shorten(ToBits(size) - (112U << 23), 13, rounds);
  }
  return sign | (size > 0 ? 0x7c00 : 0x7e00);  // Infinity, or NaN.
}

SKIFF_FUNCTION unsigned int ToBfloat16(float value, int rounds) {
  const unsigned int bits = ToBits(value);
  const bool is_nan = (bits & 0x7fffffff) > 0x7f800000;
  return is_nan ? bits >> 16 | 0x40 : Shorten(bits, 16, rounds);
}

// What does not fit becomes the lowest int32 or int64, as in ConvertElement.
SKIFF_GENERIC Long Truncate(T real, bool wide) {
  const T limit = wide ? 0x1p63F : 0x1p31F;
  return (Long)(real >= -limit && real < limit ? real : -limit);
}

SKIFF_FUNCTION Long ReadInteger(int dtype, GLOBAL const void* x, Index i) {
  switch (dtype) {
    case kInt8:
      return ((GLOBAL const signed char*)x)[i];
    case kInt16:
      return ((GLOBAL const short*)x)[i];
    case kInt32:
      return ((GLOBAL const int*)x)[i];
    case kInt64:
      return ((GLOBAL const Long*)x)[i];
    default:
      return ((GLOBAL const unsigned char*)x)[i];
  }
}

SKIFF_ITEM(Cast, GLOBAL const void* x, GLOBAL void* out) {
  T real;
  Long integer;
  if (p->from == kFloat32 || p->from == kFloat64) {
    real = p->from == kFloat32 ? (T)((GLOBAL const float*)x)[i] : ((GLOBAL const T*)x)[i];
    integer = Truncate(real, p->to == kInt64);
  } else if (p->from == kFloat16 || p->from == kBfloat16) {
    const unsigned int bits = ((GLOBAL const unsigned short*)x)[i];
    real = p->from == kFloat16 ? FromFloat16(bits) : FromBits(bits << 16);
    integer = Truncate(real, p->to == kInt64);
  } else {
    integer = ReadInteger(p->from, x, i);
    real = (T)integer;
  }

  switch (p->to) {
    case kBool:
      ((GLOBAL unsigned char*)out)[i] = real != 0;
      break;
    case kInt16:
      ((GLOBAL unsigned short*)out)[i] = (unsigned short)integer;
      break;
    case kInt32:
      ((GLOBAL unsigned int*)out)[i] = (unsigned int)integer;
      break;
    case kInt64:
      ((GLOBAL Long*)out)[i] = integer;
      break;
    case kFloat16:
      ((GLOBAL unsigned short*)out)[i] = (unsigned short)ToFloat16((float)real, p->rounds);
      break;
    case kBfloat16:
      ((GLOBAL unsigned short*)out)[i] = (unsigned short)ToBfloat16((float)real, p->rounds);
      break;
    case kFloat32:
      ((GLOBAL float*)out)[i] = (float)real;
      break;
    case kFloat64:
      ((GLOBAL T*)out)[i] = real;
      break;
    default:
      ((GLOBAL unsigned char*)out)[i] = (unsigned char)integer;
  }
}

SKIFF_ITEMS_END
