#include "skiff/phi/backends/plugin.h"

#include <dlfcn.h>

#include <filesystem>
#include <map>
#include <optional>

#include "skiff/phi/backends/device_manager.h"
#include "skiff/phi/backends/library_file.h"
#include "skiff/phi/common/caught_error.h"
#include "skiff/phi/core/registration_queue.h"

namespace skiff::phi {
namespace {

// Each library that was opened, with the reason if it was refused. Its registrars run only once, so
// without this a second try would seem to succeed.
std::map<void*, std::optional<EnforceNotMet>>& Opened() {
  static auto* opened = new std::map<void*, std::optional<EnforceNotMet>>;
  return *opened;
}

void* Open(const std::string& path) try {
  for (const std::string& version : ReadVersionNotes(path)) CheckBuiltFor(version);
  // A bare name would be looked for on the system's paths, and not in the working folder.
  const std::string file = path.find('/') == std::string::npos ? "./" + path : path;
  void* library = dlopen(file.c_str(), RTLD_NOW | RTLD_LOCAL);
  PADDLE_ENFORCE_NOT_NULL(library, errors::Unavailable("%s", dlerror()));
  return library;
} catch (const EnforceNotMet& error) {
  PADDLE_THROW(
      EnforceNotMet(error.code(), Format("cannot load the plug-in %s: %s", path, error.message())));
}

void Admit(void* library, const std::string& path, RegistryTransaction* transaction) {
  const auto get_device =
      reinterpret_cast<decltype(&SkiffGetDevice)>(dlsym(library, "SkiffGetDevice"));
  const SkiffDevice* device = get_device != nullptr ? get_device() : nullptr;
  PADDLE_ENFORCE(
      device != nullptr || !transaction->empty(),
      errors::InvalidArgument("the library has no device, kernel or operator for Skiff"));
  if (device != nullptr) DeviceManager::Instance().CheckIsNew(*device, path);
  transaction->Commit();
  if (device != nullptr) DeviceManager::Instance().Add(*device, path);
}

}  // namespace

void LoadPlugin(const std::string& path) {
  RegistryTransaction transaction;
  void* library = Open(path);
  const auto [entry, is_new] = Opened().try_emplace(library);
  std::optional<EnforceNotMet>& refusal = entry->second;
  try {
    if (is_new) Admit(library, path, &transaction);
  } catch (...) {
    refusal = CaughtError(Format("in the plug-in %s", path));
  }
  if (refusal) PADDLE_THROW(EnforceNotMet(*refusal));
}

std::string OwnModulePath(const std::string& name) {
  Dl_info own{};
  dladdr(reinterpret_cast<void*>(&Opened), &own);
  return std::filesystem::path(own.dli_fname).parent_path() / "skiff" / (name + ".so");
}

}  // namespace skiff::phi
