#pragma once

#include <cstddef>
#include <span>

namespace skiff::framework {

struct Buffer {
  size_t size;
  // The steps that write it first and read it last.
  int first;
  int last;
  size_t offset = 0;
};

// Gives the buffers, which are in order of `first`, aligned offsets such that no two that are alive
// at the same step overlap. Returns the bytes that they span. Takes O(n log n).
size_t PlaceBuffers(std::span<Buffer> buffers);

}  // namespace skiff::framework
