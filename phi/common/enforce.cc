#include "skiff/phi/common/enforce.h"

namespace skiff::phi {
namespace {

constexpr const char* kCodeNames[] = {"InvalidArgument", "NotFound",          "OutOfRange",
                                      "AlreadyExists",   "ResourceExhausted", "PreconditionNotMet",
                                      "Unimplemented",   "Unavailable",       "External"};

}  // namespace

EnforceNotMet::EnforceNotMet(ErrorCode code, std::string_view message)
    : code_(code), what_(Format("(%s) %s", kCodeNames[static_cast<int>(code)], message)) {}

std::string_view EnforceNotMet::message() const {
  return std::string_view(what_).substr(what_.find(' ') + 1);
}

void EnforceNotMet::AddContext(std::string_view line) { what_.append("\n  ").append(line); }

}  // namespace skiff::phi
