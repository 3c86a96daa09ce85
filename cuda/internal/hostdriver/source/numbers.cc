// The 16-bit types. Both round to nearest, ties to even.
#include "driver.h"

static float fromBits(unsigned bits) { return __builtin_bit_cast(float, bits); }
static unsigned bitsOf(float x) { return __builtin_bit_cast(unsigned, x); }

static float fromBf16(unsigned short bits) { return fromBits(unsigned(bits) << 16); }

unsigned short host_to_bf16(float x) { return x != x ? 0x7fff : (bitsOf(x) + 0x7fff + (bitsOf(x) >> 16 & 1)) >> 16; }

static float fromF16(unsigned short bits) {
  const unsigned size = bits & 0x7fff;
  const float magnitude = size < 0x400 ? size * 0x1p-24f : fromBits((size << 13) + ((size < 0x7c00 ? 127u - 15 : 255u - 31) << 23));
  return fromBits(bitsOf(magnitude) | unsigned(bits >> 15) << 31);
}

float host_from_f16(unsigned short bits) { return fromF16(bits); }

unsigned short host_to_f16(float x) {
  if (x != x) return 0x7fff;
  const unsigned sign = bitsOf(x) >> 16 & 0x8000, size = bitsOf(x) & 0x7fffffff;
  // The last bit of a half weighs 2^-24, as that of a subnormal does, so the sum rounds.
  if (fromBits(size) < 0x1p-14f) return sign | (bitsOf(fromBits(size) + 0.5f) - bitsOf(0.5f));
  return sign | std::min((size - ((127u - 15) << 23) + 0xfff + (size >> 13 & 1)) >> 13, 0x7c00u);
}
