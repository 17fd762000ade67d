// skiff._core is private: it mirrors the C++ API closely, and the package's Python gives that its
// public shape.
#pragma once

#include <nanobind/nanobind.h>
#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/map.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/vector.h>

#include "text.h"

namespace skiff::python {

namespace nb = nanobind;
using nb::literals::operator""_a;
using Path = std::filesystem::path;

void BindInference(nb::module_& module);
void BindPrograms(nb::module_& module);
void BindRegistry(nb::module_& module);
void BindTraining(nb::module_& module);

}  // namespace skiff::python
