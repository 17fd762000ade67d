// The library's operator test, with what GoogleTest adds to it.
#pragma once

#include <gtest/gtest.h>

#include "skiff/framework/testing/coverage.h"
#include "skiff/framework/testing/op_test.h"

namespace skiff::testing {

// There is no Mismatch.
::testing::AssertionResult TensorsMatch(const DenseTensor& got, const DenseTensor& want,
                                        double tolerance = 1e-5);

// `action` throws phi::EnforceNotMet, and the regular expression occurs in its message.
::testing::AssertionResult Refuses(const std::function<void()>& action, const std::string& pattern);

}  // namespace skiff::testing
