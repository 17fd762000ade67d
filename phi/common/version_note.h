// Leaves Skiff's version in each library that is built with this header, as an ELF note. The loader
// reads it from the file, and so refuses a plug-in for another Skiff before any of its code runs,
// and even if it could not be linked. The note's form must never change.
#pragma once

#include <cstdint>

#include "skiff/phi/common/version.h"

namespace skiff::phi {

struct VersionNote {
  uint32_t owner_size = sizeof("Skiff");
  uint32_t version_size = sizeof(version);
  uint32_t type = 1;
  char owner[8] = "Skiff";
  char version[32] = SKIFF_VERSION;
};

[[gnu::used, gnu::section(".note.skiff")]] alignas(4) static constexpr VersionNote kVersionNote;

}  // namespace skiff::phi
