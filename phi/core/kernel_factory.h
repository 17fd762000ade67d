#pragma once

#include <list>
#include <map>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "skiff/phi/core/kernel.h"

#pragma GCC visibility push(default)
namespace skiff::phi {

// All kernels and InferMeta functions, by name. They never move, and one that is replaced stays
// valid for the models that were prepared with it. Safe to read from any thread.
class KernelFactory {
 public:
  // The process's factory, with everything registered so far.
  static const KernelFactory& Instance();

  // The kernel that serves `key` best, among those that take variables of `input_types` (kAny for
  // an absent one). The backend matters most, then the layout, then the dtype. Each falls back to
  // its ALL_ value, and the layout further to any other. A row-major override is not passed over
  // for the layout of a kernel that it overrides. Null if there is none.
  const Kernel* FindKernel(std::string_view name, KernelKey key,
                           std::span<const TensorType> input_types = {}) const;
  // The same, but it throws NotFound, listing the keys.
  const Kernel& SelectKernel(std::string_view name, KernelKey key,
                             std::span<const TensorType> input_types = {}) const;

  // Of all kernels and InferMeta functions, sorted.
  std::vector<std::string> Names() const;
  std::vector<const Kernel*> Kernels(std::string_view name) const;
  // Those that replaced a kernel, or that a plug-in added to the CPU's kernels of that name.
  // Whoever brought one expects it to run, and optimisation must not take its work away.
  std::vector<const Kernel*> Overrides(std::string_view name) const;
  // Null if there is none.
  const Function* FindInferMeta(std::string_view name) const;

  // For the library's own use, from here on.

  // What the plug-in that is being loaded would add.
  static const KernelFactory& Staged();
  // These throw AlreadyExists, naming both sources, and then leave the factory as it was. A kernel
  // that asks to replace another does not clash with it.
  void Add(Kernel kernel);
  void AddInferMeta(const std::string& name, Function function);
  void Merge(KernelFactory* batch);
  void CheckIsNew(const KernelFactory& batch) const;

 private:
  struct Entry {
    std::list<Kernel> kernels;
    std::list<Kernel> replaced;
    std::vector<const Kernel*> overrides;
    Function infer_meta;

    // Moves the first of `from` in. Of two that serve the same, the one that asked to replace wins.
    void Take(std::list<Kernel>* from, bool overrides_others);
  };

  void CheckIsNew(const Kernel& kernel) const;
  void CheckIsNew(const std::string& name, const Function& infer_meta) const;

  std::map<std::string, Entry, std::less<>> entries_;
};

}  // namespace skiff::phi
#pragma GCC visibility pop
