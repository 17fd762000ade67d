#pragma once

// A plug-in's kernels and operators are C++, and load only into the version that they were built
// for. The build reads the project's version from this line.
#define SKIFF_VERSION "0.1.0"
