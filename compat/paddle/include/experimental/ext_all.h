// The name of extension.h in Paddle's inference library.
#pragma once

#include "skiff/compat/paddle/extension.h"
