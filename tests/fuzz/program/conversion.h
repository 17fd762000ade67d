// Between a Sample and the library's types.
#pragma once

#include "skiff/framework/executor/executor.h"
#include "tests/fuzz/program/sample.h"

namespace skiff::fuzz {

// Larger tensors only slow the search down.
inline constexpr int64_t kMostElements = 1 << 13;

// These throw phi::EnforceNotMet for what no file could hold.
framework::ProgramDesc ProgramOf(const Sample& sample);
framework::Scope WeightsOf(const Sample& sample);
framework::FeedMap FeedsOf(const Sample& sample, bool resized);

Sample::Attr AttrOf(const framework::Attribute& attribute);
// `tensors` has the feeds and the weights. Variables get short names, and attributes that no maker
// declares are left out.
Sample SampleOf(const framework::ProgramDesc& program, const framework::FeedMap& tensors);

}  // namespace skiff::fuzz
