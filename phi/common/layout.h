#pragma once

#include <cstdint>
#include <string>

#pragma GCC visibility push(default)
namespace skiff::phi {

// How a tensor's elements lie in memory. Its dims are the same under every layout.
enum class DataLayout : uint8_t {
  ALL_LAYOUT,  // In a kernel's key: it knows nothing of layouts, and gets row-major memory.
  NCHW,        // Row-major, at any rank.
  NHWC,        // Channels-last: dimension 1 varies fastest. Row-major below rank 3.
  PACKED,      // Known only to the kernel whose packing function wrote it.
};

// Which dimension an operator takes for channels: its `data_format` attribute. This is part of the
// arithmetic that a model asks for, whereas DataLayout is Skiff's choice.
enum class DataFormat { kChannelsFirst, kChannelsLast };

constexpr int ChannelAxis(DataFormat format, int rank) {
  return format == DataFormat::kChannelsFirst ? 1 : rank - 1;
}

inline std::string ToString(DataLayout layout) {
  constexpr const char* kNames[] = {"ALL_LAYOUT", "NCHW", "NHWC", "PACKED"};
  return kNames[static_cast<int>(layout)];
}

}  // namespace skiff::phi
#pragma GCC visibility pop
