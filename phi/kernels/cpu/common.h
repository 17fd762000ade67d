// What every CPU kernel file needs.
#pragma once

#include "skiff/phi/backends/cpu/cpu_context.h"
#include "skiff/phi/core/kernel_registry.h"
#include "skiff/phi/core/strides.h"
