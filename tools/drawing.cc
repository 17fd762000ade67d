#include "tools/drawing.h"

#include <sys/mman.h>
#include <unistd.h>

#include <cerrno>
#include <cstring>

#include "absl/cleanup/cleanup.h"
#include "skiff/framework/io/file.h"
#include "tools/child_process.h"
#include "tools/command.h"

namespace skiff::tools {
namespace {

// Through files in memory, which leave nothing behind and cannot fill up as a pipe does.
std::string Render(const std::string& drawing, const std::string& format) {
  const int input = memfd_create("drawing", MFD_CLOEXEC);
  const int output = memfd_create("picture", MFD_CLOEXEC);
  const absl::Cleanup close_both = [&] {
    close(input);
    close(output);
  };
  PADDLE_ENFORCE(
      output >= 0 && pwrite(input, drawing.data(), drawing.size(), 0) == std::ssize(drawing),
      errors::External("cannot hand the drawing to Graphviz: %s", std::strerror(errno)));
  RunProgram({.words = {"dot", "-T" + format},
              .role = "Graphviz's",
              .remedy = "install the package graphviz, or ask for a .dot file",
              .input = input,
              .output = output});
  return framework::ReadFile(phi::Format("/proc/self/fd/%d", output));
}

}  // namespace

void SaveDrawing(const std::string& drawing, const std::string& path) {
  if (path.ends_with(".dot") || path.ends_with(".gv")) return framework::WriteFile(path, drawing);
  for (const std::string format : {"svg", "png", "pdf"}) {
    if (path.ends_with("." + format)) return framework::WriteFile(path, Render(drawing, format));
  }
  PADDLE_THROW(
      errors::InvalidArgument("the drawing '%s' must end in .svg, .png, .pdf, .dot or .gv", path));
}

}  // namespace skiff::tools
