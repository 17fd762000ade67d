// Copies between pageable host memory and a device. The device can reach only pinned memory, so the
// bytes go through two pinned chunks: the host works on one while the other is in transit.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstring>
#include <span>

namespace skiff::cuda {

// Slots are 0 and 1.
class StagingChunks {
 public:
  virtual ~StagingChunks() = default;

  // The slot's memory, once the last transfer that was queued for it has ended. Both are of one
  // size.
  virtual std::span<std::byte> Await(int slot) = 0;
  // Queue a transfer of the slot's first bytes. Transfers run in order.
  virtual void Upload(int slot, std::byte* device, size_t bytes) = 0;
  virtual void Download(int slot, const std::byte* device, size_t bytes) = 0;
};

// Returns when `host` has been read. The last two transfers may still be under way.
inline void StageToDevice(StagingChunks& chunks, std::byte* device, const std::byte* host,
                          size_t bytes) {
  int slot = 0;
  for (size_t done = 0; done < bytes; slot ^= 1) {
    const std::span<std::byte> chunk = chunks.Await(slot);
    const size_t size = std::min(chunk.size(), bytes - done);
    std::memcpy(chunk.data(), host + done, size);
    chunks.Upload(slot, device + done, size);
    done += size;
  }
}

// Returns when `host` has been written. So no queued work ever writes pageable memory, which is
// what lets StageToDevice read it ahead of the stream.
inline void StageToHost(StagingChunks& chunks, std::byte* host, const std::byte* device,
                        size_t bytes) {
  const size_t capacity = chunks.Await(0).size();
  const auto size_at = [&](size_t start) { return std::min(capacity, bytes - start); };
  chunks.Download(0, device, size_at(0));
  int slot = 0;
  for (size_t done = 0; done < bytes; done += capacity, slot ^= 1) {
    const size_t next = done + capacity;
    if (next < bytes) chunks.Download(slot ^ 1, device + next, size_at(next));
    std::memcpy(host + done, chunks.Await(slot).data(), size_at(done));
  }
}

}  // namespace skiff::cuda
