#include "skiff/phi/common/enforce.h"

#include <cxxabi.h>

#include <cstdlib>
#include <memory>
#include <new>

#include "skiff/phi/common/caught_error.h"
#include "skiff/phi/common/printable.h"

namespace skiff::phi {
namespace {

constexpr const char* kCodeNames[] = {"InvalidArgument",  "NotFound",          "OutOfRange",
                                      "AlreadyExists",    "ResourceExhausted", "PreconditionNotMet",
                                      "Unimplemented",    "Unavailable",       "External",
                                      "ExecutionTimeout", "Cancelled"};

// Messages quote names and lists from files, which may hold any bytes, and any number of them.
std::string Harmless(std::string_view text) {
  constexpr size_t kLongest = 16384;
  return PrintableLines(text, kLongest);
}

std::string CaughtType() {
  const char* mangled = abi::__cxa_current_exception_type()->name();
  const std::unique_ptr<char, void (*)(void*)> name(
      abi::__cxa_demangle(mangled, nullptr, nullptr, nullptr), std::free);
  return name ? name.get() : mangled;
}

EnforceNotMet Translate() {
  try {
    throw;
  } catch (const EnforceNotMet& error) {
    return error;
  } catch (const std::bad_alloc&) {
    return errors::ResourceExhausted("out of memory");
  } catch (const std::length_error&) {
    return errors::ResourceExhausted("out of memory");
  } catch (const std::exception& error) {
    return errors::External("%s: %s", CaughtType(), error.what());
  } catch (const char* text) {
    return errors::External("%s", text != nullptr ? text : "");
  } catch (const std::string& text) {
    return errors::External("%s", text);
  } catch (...) {
    if (!std::current_exception()) throw;  // The thread is being cancelled.
    return errors::External("an exception of type %s was thrown", CaughtType());
  }
}

}  // namespace

std::string ToString(ErrorCode code) { return kCodeNames[static_cast<int>(code)]; }

EnforceNotMet::EnforceNotMet(ErrorCode code, std::string_view message)
    : code_(code), what_(Format("(%s) %s", code, Harmless(message))) {}

std::string_view EnforceNotMet::message() const {
  return std::string_view(what_).substr(what_.find(' ') + 1);
}

void EnforceNotMet::AddContext(std::string_view line) {
  what_.append("\n  ").append(Harmless(line));
}

EnforceNotMet CaughtError(std::string_view context) {
  EnforceNotMet error = Translate();
  error.AddContext(context);
  return error;
}

}  // namespace skiff::phi
