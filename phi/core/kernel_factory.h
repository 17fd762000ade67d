#pragma once

#include <list>
#include <map>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "skiff/phi/core/kernel.h"

namespace skiff::phi {

// All kernels and InferMeta functions, by name. Entries are never removed and never move. Safe to
// read from any thread.
class KernelFactory {
 public:
  // The process's factory, with everything registered so far.
  static const KernelFactory& Instance();

  // These throw AlreadyExists, naming both sources, and then leave the factory as it was.
  void Add(Kernel kernel);
  void AddInferMeta(const std::string& name, Function function);
  void Merge(KernelFactory* batch);
  void CheckIsNew(const KernelFactory& batch) const;

  // The kernel that serves `key` best, among those that take variables of `input_types` (kAny for
  // an absent one). The backend matters most, then the layout, then the dtype. Each falls back to
  // its ALL_ value, and the layout further to any other. Null if there is none.
  const Kernel* FindKernel(std::string_view name, KernelKey key,
                           std::span<const TensorType> input_types = {}) const;
  // The same, but it throws NotFound, listing the keys.
  const Kernel& SelectKernel(std::string_view name, KernelKey key,
                             std::span<const TensorType> input_types = {}) const;

  std::vector<const Kernel*> Kernels(std::string_view name) const;
  // Null if there is none.
  const Function* FindInferMeta(std::string_view name) const;

 private:
  struct Entry {
    std::list<Kernel> kernels;
    Function infer_meta;
  };

  void CheckIsNew(const Kernel& kernel) const;
  void CheckIsNew(const std::string& name, const Function& infer_meta) const;

  std::map<std::string, Entry, std::less<>> entries_;
};

}  // namespace skiff::phi
