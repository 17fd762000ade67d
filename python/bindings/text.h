// In place of <nanobind/stl/string.h>. A name in a model is any bytes, so text crosses as Python's
// file names do: what is not UTF-8 becomes lone surrogates, and comes back as it was.
#pragma once

#include <nanobind/nanobind.h>

#include <string>

template <>
struct nanobind::detail::type_caster<std::string> {
  NB_TYPE_CASTER(std::string, const_name("str"))

  bool from_python(handle text, uint32_t /*flags*/, cleanup_list* /*cleanup*/) noexcept {
    const auto encoded =
        steal<bytes>(PyUnicode_AsEncodedString(text.ptr(), "utf-8", "surrogateescape"));
    if (!encoded.is_valid()) {
      PyErr_Clear();
      return false;
    }
    value.assign(encoded.c_str(), encoded.size());
    return true;
  }

  static handle from_cpp(const std::string& text, rv_policy /*policy*/,
                         cleanup_list* /*cleanup*/) noexcept {
    return PyUnicode_DecodeUTF8(text.data(), std::ssize(text), "surrogateescape");
  }
};
