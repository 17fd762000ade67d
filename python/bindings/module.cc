#include "bindings.h"
#include "skiff/phi/backends/cpu/cpu_context.h"
#include "skiff/phi/backends/device_manager.h"
#include "skiff/phi/backends/plugin.h"
#include "skiff/phi/common/version.h"

namespace skiff::python {
namespace {

// Raises the class in skiff.errors that is named after the category.
void TranslateError(const std::exception_ptr& thrown, void* errors) {
  try {
    std::rethrow_exception(thrown);
  } catch (const phi::EnforceNotMet& error) {
    const std::string message(error.message());
    // A message quotes names from the model, and has to be printable whatever their bytes.
    const nb::object text =
        nb::steal(PyUnicode_DecodeUTF8(message.data(), std::ssize(message), "backslashreplace"));
    const nb::object type =
        nb::handle(static_cast<PyObject*>(errors)).attr(phi::ToString(error.code()).c_str());
    if (text.is_valid()) PyErr_SetObject(type.ptr(), text.ptr());
  }
}

void BindModule(nb::module_& module) {
  // Objects that a daemon thread still holds at exit are no fault.
  nb::set_leak_warnings(false);
  nb::register_exception_translator(TranslateError,
                                    nb::module_::import_("skiff.errors").release().ptr());

  module.attr("version") = SKIFF_VERSION;
  module.def("default_threads", [] { return phi::CPUContext(0).threads(); });
  module.def(
      "count_devices",
      [](const std::string& name) {
        return phi::DeviceManager::Instance().CountDevices(phi::BackendFromName(name));
      },
      "backend"_a, "Of `gpu` or `opencl`, say. Raises Unavailable, with the reason, for none.");
  // This keeps the GIL, since nothing may walk the registry meanwhile.
  module.def(
      "load_plugin", [](const Path& path) { phi::LoadPlugin(path); }, "path"_a);

  BindInference(module);
  BindPrograms(module);
  BindRegistry(module);
  BindTraining(module);
}

}  // namespace
}  // namespace skiff::python

NB_MODULE(_core, module) { skiff::python::BindModule(module); }
