// Random numbers that depend only on a seed and a position, and so not on threads, on the order in
// which elements are visited, or on how a run was interrupted and resumed.
#pragma once

#include <cstdint>

#pragma GCC visibility push(default)
namespace skiff::phi {

// Element `index` of the sequence that `key` names. This is SplitMix64.
constexpr uint64_t RandomBits(uint64_t key, uint64_t index) {
  uint64_t bits = key + (index + 1) * 0x9e3779b97f4a7c15;
  bits = (bits ^ (bits >> 30)) * 0xbf58476d1ce4e5b9;
  bits = (bits ^ (bits >> 27)) * 0x94d049bb133111eb;
  return bits ^ (bits >> 31);
}

// Hands a new key to each call of a random kernel.
class Generator {
 public:
  // Unless they are seeded, the generators of a process differ by the order in which they are made.
  Generator();

  void Seed(uint64_t seed) {
    seed_ = seed;
    calls_ = 0;
  }
  uint64_t NextKey() { return RandomBits(seed_, calls_++); }

 private:
  uint64_t seed_;
  uint64_t calls_ = 0;
};

}  // namespace skiff::phi
#pragma GCC visibility pop
