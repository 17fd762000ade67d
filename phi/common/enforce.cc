#include "skiff/phi/common/enforce.h"

namespace skiff::phi {
namespace {

constexpr const char* kCodeNames[] = {"InvalidArgument", "NotFound",          "OutOfRange",
                                      "AlreadyExists",   "ResourceExhausted", "PreconditionNotMet",
                                      "Unimplemented",   "Unavailable",       "External"};

}  // namespace

EnforceNotMet::EnforceNotMet(ErrorCode code, std::string_view message)
    : code_(code), what_(Format("(%s) %s", kCodeNames[static_cast<int>(code)], message)) {}

void EnforceNotMet::AddContext(std::string_view line) { what_.append("\n  ").append(line); }

}  // namespace skiff::phi
