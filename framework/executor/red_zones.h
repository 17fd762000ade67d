#pragma once

#include "skiff/framework/executor/step.h"
#include "skiff/framework/executor/workspace.h"
#include "skiff/phi/core/sanitizer_poison.h"

namespace skiff::framework {

// While it lasts, AddressSanitizer reports an access just outside those of a step's tensors that
// are in the arena. Other steps have other tensors in those bytes. In any other build it does
// nothing.
class RedZones {
 public:
  RedZones(const Step& step, const Arena& arena) : step_(step), arena_(arena) { Mark(phi::Poison); }
  ~RedZones() { Mark(phi::Unpoison); }

 private:
  using Marker = void (*)(const void* memory, size_t bytes);

  void Mark(Marker mark) const {
    if constexpr (phi::kRedZone != 0) {
      const OperatorCall& call = step_.call();
      for (size_t i = 0; i < call.inputs.size(); ++i) {
        // The memory of such an input may be another tensor's by now.
        if (!call.proto->inputs[i].meta_only) Mark(mark, call.inputs[i]);
      }
      for (const auto& slot : call.outputs) Mark(mark, slot);
    }
  }

  void Mark(Marker mark, const std::vector<phi::MetaTensor*>& slot) const {
    const std::span<const std::byte> arena = arena_.bytes();
    for (const phi::MetaTensor* argument : slot) {
      if (argument->type() != phi::TensorType::kDense) continue;
      const auto& tensor = static_cast<const phi::DenseTensor&>(*argument);
      const size_t offset =
          reinterpret_cast<uintptr_t>(tensor.bytes()) - reinterpret_cast<uintptr_t>(arena.data());
      if (arena.data() == nullptr || offset >= arena.size() || tensor.place() != phi::CPUPlace()) {
        continue;
      }
      if (offset > 0) mark(tensor.bytes() - phi::kAlignment, phi::kAlignment);
      const size_t readable =
          phi::RoundUp(static_cast<int64_t>(tensor.nbytes()), 8) + phi::kAlignment;
      mark(tensor.bytes() + readable, phi::kRedZone - phi::kAlignment);
    }
  }

  const Step& step_;
  const Arena& arena_;
};

}  // namespace skiff::framework
