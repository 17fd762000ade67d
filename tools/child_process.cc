#include "tools/child_process.h"

#include <spawn.h>
#include <sys/wait.h>

#include <cerrno>
#include <cstring>

#include "tools/command.h"

namespace skiff::tools {

void RunProgram(ProgramCall call) {
  std::vector<char*> argv(call.words.size() + 1);
  for (size_t i = 0; i < call.words.size(); ++i) argv[i] = call.words[i].data();
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  for (const auto& [from, to] :
       {std::pair(call.input, STDIN_FILENO), {call.output, STDOUT_FILENO}}) {
    if (from != to) posix_spawn_file_actions_adddup2(&actions, from, to);
  }
  pid_t child = 0;
  const int error = posix_spawnp(&child, argv[0], &actions, nullptr, argv.data(), environ);
  posix_spawn_file_actions_destroy(&actions);
  const std::string name = phi::Format("%s %s", call.role, call.words[0]);
  PADDLE_ENFORCE_EQ(
      error, 0,
      errors::Unavailable("cannot run %s: %s; %s", name, std::strerror(error), call.remedy));
  const int status = WaitFor(child);
  PADDLE_ENFORCE(!WIFSIGNALED(status),
                 errors::External("%s was stopped: %s", name, strsignal(WTERMSIG(status))));
  PADDLE_ENFORCE_EQ(WEXITSTATUS(status), 0,
                    errors::External("%s failed with status %d", name, WEXITSTATUS(status)));
}

int WaitFor(pid_t child) {
  int status = 0;
  PADDLE_ENFORCE_EQ(waitpid(child, &status, 0), child,
                    errors::External("cannot wait for a child process: %s", std::strerror(errno)));
  return status;
}

}  // namespace skiff::tools
