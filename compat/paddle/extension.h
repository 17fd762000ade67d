// Paddle's interface for custom operators, over Skiff's registry and eager calls.
// docs/paddle-extensions.md is the guide.
#pragma once

// Sources count on these, since Paddle's header brings them.
#include <algorithm>
#include <array>
#include <atomic>
#include <cassert>
#include <cfloat>
#include <climits>
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <deque>
#include <functional>
#include <iostream>
#include <limits>
#include <list>
#include <map>
#include <memory>
#include <numeric>
#include <set>
#include <sstream>
#include <stdexcept>
#include <unordered_map>
#include <unordered_set>

// These two decide answers: without them a plain `abs` or `sqrt` of a float is that of an int or a
// double. The first would also claim the name `lerp`, which sources older than C++20 define.
#define lerp fabs
#include <math.h>
#undef lerp
#include <stdlib.h>

#include "skiff/compat/paddle/checks.h"
#include "skiff/compat/paddle/functions.h"
#include "skiff/compat/paddle/op_builder.h"

// Nothing is defined in Paddle's namespaces, so Skiff and Paddle can share a process.
// clang-format off
namespace paddle { using namespace ::skiff::compat; }
namespace paddle::experimental { using namespace ::skiff::compat; }
namespace paddle::platform { using namespace ::skiff::compat; }
namespace phi { using namespace ::skiff::compat; }
namespace phi::dtype { using namespace ::skiff::compat; }
namespace common { using namespace ::skiff::compat; }
// clang-format on
