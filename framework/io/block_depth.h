#pragma once

namespace skiff::framework {

// Code that walks a program recurses into its blocks, so a file must not choose how deep.
inline constexpr int kMaxBlockDepth = 64;

}  // namespace skiff::framework
