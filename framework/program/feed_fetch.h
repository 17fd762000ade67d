// ProgramDesc's AddFeedTarget and AddFetchTarget for a caller that knows the column. Those count
// the operators to find it, which for many targets takes quadratic time.
#pragma once

#include <string>

#include "skiff/framework/program/program_desc.h"

namespace skiff::framework {

void PrependFeed(const std::string& name, int column, BlockDesc* block);
void AppendFetch(const std::string& name, int column, BlockDesc* block);

}  // namespace skiff::framework
