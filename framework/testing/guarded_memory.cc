#include "skiff/framework/testing/guarded_memory.h"

#include <algorithm>
#include <cstring>

#include "skiff/phi/core/device_context.h"

namespace skiff::testing {
namespace {

using phi::DenseTensor;

// Wide enough for a stray row or plane to land in it, and a multiple of the alignment.
size_t GuardFor(size_t size) {
  constexpr size_t kNarrowest = 2048;
  constexpr size_t kWidest = 65536;
  return std::clamp(size / phi::kAlignment * phi::kAlignment, kNarrowest, kWidest);
}

}  // namespace

GuardedMemory::GuardedMemory(phi::Place place, size_t size, std::byte poison,
                             const std::byte* contents)
    : size_(size), guard_(GuardFor(size)), poison_(poison) {
  DenseTensor bytes(phi::DataType::UINT8,
                    {phi::AddDims(static_cast<int64_t>(size), static_cast<int64_t>(2 * guard_))});
  std::fill_n(bytes.bytes(), bytes.nbytes(), poison);
  if (contents != nullptr) std::copy_n(contents, size, bytes.bytes() + guard_);
  whole_ = std::make_shared<DenseTensor>(place == bytes.place() ? bytes : CopyTo(bytes, place));
  data_ = whole_->bytes() + guard_;
}

bool GuardedMemory::Contains(const DenseTensor& tensor) const {
  return tensor.place() == whole_->place() && !std::less()(tensor.bytes(), data_) &&
         std::less()(tensor.bytes(), data_ + size_);
}

std::optional<int64_t> GuardedMemory::FindDamage() const {
  const DenseTensor host = OnHostOrCopied(*whole_);
  const std::byte* data = host.bytes() + guard_;
  const std::vector intact(guard_, poison_);
  if (std::memcmp(host.bytes(), intact.data(), guard_) == 0 &&
      std::memcmp(data + size_, intact.data(), guard_) == 0) {
    return std::nullopt;
  }
  const auto is_changed = [&](std::byte byte) { return byte != poison_; };
  const std::byte* end = data + size_ + guard_;
  if (const auto* after = std::find_if(data + size_, end, is_changed); after != end) {
    return after - data;
  }
  const std::reverse_iterator start(host.bytes());
  return &*std::find_if(std::reverse_iterator(data), start, is_changed) - data;
}

DenseTensor OnHostOrCopied(const DenseTensor& tensor) {
  return tensor.place().is_host() ? tensor : CopyTo(tensor, phi::CPUPlace());
}

bool HaveSameBytes(const DenseTensor& a, const DenseTensor& b) {
  return a.nbytes() == b.nbytes() && std::memcmp(a.bytes(), b.bytes(), a.nbytes()) == 0;
}

}  // namespace skiff::testing
