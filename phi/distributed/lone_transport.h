#pragma once

#include "skiff/phi/distributed/transport.h"

namespace skiff::phi {

// The group of this process alone, which needs no library.
std::unique_ptr<Transport> NewLoneTransport();

}  // namespace skiff::phi
