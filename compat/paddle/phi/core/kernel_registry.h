// Some custom operators include this beside extension.h, and use nothing that only it has.
#pragma once

#include "skiff/compat/paddle/extension.h"
