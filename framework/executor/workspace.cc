#include "skiff/framework/executor/workspace.h"

#include "skiff/framework/executor/step.h"
#include "skiff/phi/backends/context_pool.h"
#include "skiff/phi/core/selected_rows.h"
#include "skiff/phi/core/tensor_array.h"

namespace skiff::framework {
namespace {

using phi::TensorType;

size_t ListBytes(const phi::MetaTensor& tensor) {
  size_t offsets = 0;
  for (const std::vector<int64_t>& level : tensor.lod()) offsets += level.capacity();
  if (tensor.type() == TensorType::kSelectedRows) {
    offsets += static_cast<const phi::SelectedRows&>(tensor).rows().capacity();
  }
  const size_t elements = tensor.type() == TensorType::kTensorArray
                              ? static_cast<const phi::TensorArray&>(tensor).elements().capacity()
                              : 0;
  return offsets * sizeof(int64_t) + elements * sizeof(phi::DenseTensor);
}

void Release(phi::MetaTensor* tensor) {
  tensor->set_lod({});
  if (tensor->type() == TensorType::kTensorArray) {
    static_cast<phi::TensorArray*>(tensor)->elements() = std::vector<phi::DenseTensor>();
  } else if (tensor->type() == TensorType::kSelectedRows) {
    auto* rows = static_cast<phi::SelectedRows*>(tensor);
    *rows->mutable_rows() = std::vector<int64_t>();
    rows->mutable_value()->Release();
  } else {
    static_cast<phi::DenseTensor*>(tensor)->Release();
  }
}

// The context stays, with its threads or stream and its generator.
void ReleaseScratch(const phi::DeviceContext* dev_ctx) {
  if (dev_ctx == nullptr) return;
  std::destroy_at(&dev_ctx->scratch());
  std::construct_at(&dev_ctx->scratch(), *dev_ctx);
}

}  // namespace

void Arena::Release() {
  memory_.Release();
  ++generation_;
}

std::byte* Arena::Reserve(phi::Allocator& allocator, size_t bytes) {
  if (memory_.bytes() == nullptr || bytes > size_) {
    ++generation_;  // First, since the old memory is gone even if there is no new.
    memory_.Reserve(allocator, bytes);
    size_ = bytes;
  }
  return memory_.bytes();
}

Workspace::Workspace(const Plan& plan, int threads)
    : plan_(plan),
      host_ctx_(threads),
      tensors_(plan.graph.num_values()),
      claims_(tensors_.size()),
      is_working_(tensors_.size()) {
  for (const Value* feed : plan.graph.feeds) Tensor(feed);
  is_working_.assign(is_working_.size(), false);
}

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
    is_working_[value->id] = !value->is_constant();
  }
  return tensor;
}

void Workspace::ClaimLists(const Node& node) {
  for (const Values& slot : node.outputs) {
    for (const Value* output : slot) ClaimLists(output);
  }
}

void Workspace::ClaimLists(const Value* value) {
  claims_[value->id].Resize(ListBytes(*Tensor(value)));
}

void Workspace::ReleaseMemory() noexcept {
  for (size_t id = 0; id < tensors_.size(); ++id) {
    if (is_working_[id]) Release(tensors_[id]);
    claims_[id].Resize(0);
  }
  ReleaseScratch(&host_ctx_);
  for (int lane = 0; lane < kLanes; ++lane) {
    arenas_[lane].Release();
    ReleaseScratch(contexts_[lane].get());
    ReleaseScratch(host_contexts_[lane].get());
  }
}

}  // namespace skiff::framework
