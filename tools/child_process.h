// Other programs, run with no shell.
#pragma once

#include <sys/types.h>
#include <unistd.h>

#include <string>
#include <vector>

namespace skiff::tools {

struct ProgramCall {
  std::vector<std::string> words;  // The first is looked for on PATH.
  const char* role;                // "the compiler", for messages.
  const char* remedy;              // For when it cannot be started.
  int input = STDIN_FILENO;
  int output = STDOUT_FILENO;
};

// Throws unless it exits with 0. Its own messages go straight to the user.
void RunProgram(ProgramCall call);

// The child's status, as from waitpid.
int WaitFor(pid_t child);

}  // namespace skiff::tools
