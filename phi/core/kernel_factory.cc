#include "skiff/phi/core/kernel_factory.h"

#include <algorithm>
#include <optional>
#include <tuple>

#include "skiff/phi/core/kernel_registry.h"
#include "skiff/phi/core/registration_queue.h"

namespace skiff::phi {
namespace {

RegistrationQueue<KernelFactory>& Queue() {
  // Never destroyed, so that a predictor in a static object can outlive it.
  static auto* queue = new RegistrationQueue<KernelFactory>;
  return *queue;
}

bool Takes(const Kernel& kernel, std::span<const TensorType> input_types) {
  const size_t count = std::min(input_types.size(), kernel.inputs().size());
  for (size_t i = 0; i < count; ++i) {
    const TensorType wanted = kernel.inputs()[i].type;
    if (wanted != input_types[i] && wanted != TensorType::kAny &&
        input_types[i] != TensorType::kAny) {
      return false;
    }
  }
  return true;
}

// How far `have` is from `want`, in the order that FindKernel promises; nothing if it cannot
// serve.
std::optional<std::tuple<bool, int, bool>> Distance(KernelKey have, KernelKey want) {
  const bool other_backend = have.backend() != want.backend();
  const bool other_dtype = have.dtype() != want.dtype();
  if (other_backend && have.backend() != Backend::ALL_BACKEND) return std::nullopt;
  if (other_dtype && have.dtype() != DataType::ALL_DTYPE) return std::nullopt;
  const int layout = have.layout() == want.layout()            ? 0
                     : have.layout() == DataLayout::ALL_LAYOUT ? 1
                     : have.layout() == DataLayout::NCHW       ? 2
                                                               : 3;
  return std::tuple(other_backend, layout, other_dtype);
}

const Kernel* Closest(const std::vector<const Kernel*>& kernels, KernelKey key,
                      std::span<const TensorType> input_types) {
  const Kernel* best = nullptr;
  for (const Kernel* kernel : kernels) {
    const auto distance = Distance(kernel->key(), key);
    if (!distance || !Takes(*kernel, input_types)) continue;
    if (best == nullptr || distance < Distance(best->key(), key)) best = kernel;
  }
  return best;
}

bool ServeTheSame(const Kernel& a, const Kernel& b) {
  return a.key() == b.key() &&
         std::ranges::equal(a.inputs(), b.inputs(), {}, &TensorArgDef::type, &TensorArgDef::type);
}

}  // namespace

detail::KernelRegistrar::KernelRegistrar(void (*registration)(KernelFactory*),
                                         const char* version) {
  Queue().Push(registration, version);
}

void detail::AddKernel(KernelFactory* factory, const char* name, KernelKey key, Function function,
                       void (*adjust)(const KernelKey&, Kernel*)) {
  Kernel kernel(name, key, function);
  adjust(key, &kernel);
  factory->Add(std::move(kernel));
}

void detail::AddInferMeta(KernelFactory* factory, const char* name, Function function) {
  factory->AddInferMeta(name, function);
}

const KernelFactory& KernelFactory::Instance() { return Queue().Commit(); }

const KernelFactory& KernelFactory::Staged() { return Queue().staged(); }

void KernelFactory::Entry::Take(std::list<Kernel>* from, bool overrides_others) {
  const Kernel& kernel = from->front();
  const auto old =
      std::ranges::find_if(kernels, [&](const Kernel& each) { return ServeTheSame(each, kernel); });
  if (old != kernels.end() && !kernel.replaces_existing()) {
    replaced.splice(replaced.end(), *from, from->begin());
    return;
  }
  kernels.splice(old, *from, from->begin());
  if (overrides_others) overrides.push_back(&kernel);
  if (old == kernels.end()) return;
  std::erase(overrides, &*old);
  replaced.splice(replaced.end(), kernels, old);
}

void KernelFactory::CheckIsNew(const Kernel& kernel) const {
  const auto entry = entries_.find(kernel.name());
  if (kernel.replaces_existing() || entry == entries_.end()) return;
  const auto is_rival = [&](const Kernel& other) { return ServeTheSame(other, kernel); };
  // A replacement may come before the one kernel that it replaces, since a device's module loads
  // only when it is needed.
  const bool has_replaced = std::ranges::any_of(entry->second.replaced, is_rival);
  for (const Kernel& other : entry->second.kernels) {
    PADDLE_ENFORCE(!is_rival(other) || (other.replaces_existing() && !has_replaced),
                   errors::AlreadyExists("kernel %s %s is registered twice: at %s and at %s. To "
                                         "replace the first, call kernel->ReplaceExisting() in the "
                                         "second's registration",
                                         kernel.name(), kernel.key(), other.function().source(),
                                         kernel.function().source()));
  }
}

void KernelFactory::CheckIsNew(const std::string& name, const Function& infer_meta) const {
  const Function* other = FindInferMeta(name);
  PADDLE_ENFORCE(other == nullptr,
                 errors::AlreadyExists("the InferMeta of %s is registered twice: at %s and at %s",
                                       name, other->source(), infer_meta.source()));
}

void KernelFactory::Add(Kernel kernel) {
  CheckIsNew(kernel);
  Entry& entry = entries_[kernel.name()];
  const bool replaces = kernel.replaces_existing();
  std::list<Kernel> one = {std::move(kernel)};
  entry.Take(&one, replaces);
}

void KernelFactory::AddInferMeta(const std::string& name, Function function) {
  CheckIsNew(name, function);
  entries_[name].infer_meta = function;
}

void KernelFactory::CheckIsNew(const KernelFactory& batch) const {
  for (const auto& [name, entry] : batch.entries_) {
    for (const Kernel& kernel : entry.kernels) CheckIsNew(kernel);
    if (entry.infer_meta) CheckIsNew(name, entry.infer_meta);
  }
}

void KernelFactory::Merge(KernelFactory* batch) {
  CheckIsNew(*batch);
  for (auto& [name, entry] : batch->entries_) {
    Entry& merged = entries_[name];
    const bool is_known = !merged.kernels.empty();
    while (!entry.kernels.empty()) {
      const Kernel& kernel = entry.kernels.front();
      const bool joins_cpu = is_known && kernel.key().backend() == Backend::CPU;
      merged.Take(&entry.kernels, kernel.replaces_existing() || joins_cpu);
    }
    if (entry.infer_meta) merged.infer_meta = entry.infer_meta;
  }
}

const Kernel* KernelFactory::FindKernel(std::string_view name, KernelKey key,
                                        std::span<const TensorType> input_types) const {
  const std::vector<const Kernel*> kernels = Kernels(name);
  const std::vector<const Kernel*> overrides = Overrides(name);
  const Kernel* best = Closest(kernels, key, input_types);
  if (overrides.empty() || std::ranges::count(overrides, best) != 0) return best;
  key.set_layout(DataLayout::ALL_LAYOUT);
  const Kernel* row_major = Closest(kernels, key, input_types);
  return std::ranges::count(overrides, row_major) != 0 ? row_major : best;
}

const Kernel& KernelFactory::SelectKernel(std::string_view name, KernelKey key,
                                          std::span<const TensorType> input_types) const {
  if (const Kernel* kernel = FindKernel(name, key, input_types)) return *kernel;
  std::string message = Format("there is no kernel %s for %s", name, key);
  for (TensorType type : input_types) {
    if (type > TensorType::kDense) message += Format(" on a %s", type);
  }
  std::vector<KernelKey> keys;
  for (const Kernel* kernel : Kernels(name)) keys.push_back(kernel->key());
  PADDLE_THROW(errors::NotFound("%s; its keys are %s", message, keys));
}

std::vector<std::string> KernelFactory::Names() const {
  const RegistryLock lock;
  std::vector<std::string> names;
  names.reserve(entries_.size());
  for (const auto& [name, entry] : entries_) names.push_back(name);
  return names;
}

std::vector<const Kernel*> KernelFactory::Kernels(std::string_view name) const {
  const RegistryLock lock;
  std::vector<const Kernel*> kernels;
  if (const auto entry = entries_.find(name); entry != entries_.end()) {
    for (const Kernel& kernel : entry->second.kernels) kernels.push_back(&kernel);
  }
  return kernels;
}

std::vector<const Kernel*> KernelFactory::Overrides(std::string_view name) const {
  const RegistryLock lock;
  const auto entry = entries_.find(name);
  return entry != entries_.end() ? entry->second.overrides : std::vector<const Kernel*>();
}

const Function* KernelFactory::FindInferMeta(std::string_view name) const {
  const RegistryLock lock;
  const auto entry = entries_.find(name);
  return entry != entries_.end() && entry->second.infer_meta ? &entry->second.infer_meta : nullptr;
}

}  // namespace skiff::phi
