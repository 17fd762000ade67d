#include "skiff/framework/executor/workspace.h"

#include "skiff/framework/executor/step.h"
#include "skiff/phi/backends/context_pool.h"

namespace skiff::framework {

std::byte* Arena::Reserve(phi::Allocator& allocator, size_t bytes) {
  if (memory_.bytes() == nullptr || bytes > size_) {
    ++generation_;  // First, since the old memory is gone even if there is no new.
    memory_.Reserve(allocator, bytes);
    size_ = bytes;
  }
  return memory_.bytes();
}

Workspace::Workspace(const Plan& plan, int threads)
    : plan_(plan), host_ctx_(threads), tensors_(plan.graph.num_values()) {}

const phi::DeviceContext& Workspace::dev_ctx(Lane lane) {
  if (lane == Lane::kHost) return host_ctx_;
  std::unique_ptr<phi::DeviceContext>& context = contexts_[static_cast<int>(lane)];
  if (!context) context = phi::NewDeviceContext(plan_.graph.device);
  return *context;
}

const phi::DeviceContext& Workspace::dev_ctx(const Region& region) {
  if (!IsCommLane(region.lane) || !region.steps[0].node->place.is_host()) {
    return dev_ctx(region.lane);
  }
  std::unique_ptr<phi::CPUContext>& context = host_contexts_[static_cast<int>(region.lane)];
  if (!context) context = std::make_unique<phi::CPUContext>();
  return *context;
}

void Workspace::SetSeed(uint64_t seed) {
  host_ctx_.generator().Seed(seed);
  for (int lane = 0; lane < kLanes; ++lane) {
    if (contexts_[lane]) contexts_[lane]->generator().Seed(~phi::RandomBits(seed, lane));
  }
}

phi::MetaTensor* Workspace::Tensor(const Value* value) {
  phi::MetaTensor*& tensor = tensors_[value->id];
  if (tensor == nullptr) {
    tensor = value->is_constant() ? const_cast<phi::DenseTensor*>(&value->constant)
                                  : owned_.emplace_back(NewTensorFor(*value)).get();
  }
  return tensor;
}

}  // namespace skiff::framework
