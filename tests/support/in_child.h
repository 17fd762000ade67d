#pragma once

#include <gtest/gtest.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>

namespace skiff::testing {

// Forks, and succeeds if `action` ends in the child with all its expectations met.
template <typename Action>
::testing::AssertionResult PassesInChild(const Action& action) {
  constexpr int kSecondsOfAHang = 120;
  std::fflush(nullptr);
  const pid_t child = fork();
  if (child == 0) {
    alarm(kSecondsOfAHang);
    EXPECT_NO_THROW(action());
    std::fflush(nullptr);
    std::_Exit(::testing::Test::HasFailure() ? EXIT_FAILURE : EXIT_SUCCESS);
  }
  int status = -1;
  TEMP_FAILURE_RETRY(waitpid(child, &status, 0));
  if (status == 0) return ::testing::AssertionSuccess();
  return ::testing::AssertionFailure() << "the child's wait status is " << status;
}

}  // namespace skiff::testing
