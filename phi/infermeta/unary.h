// The attributes of operators that map each element to another.
#pragma once

#pragma GCC visibility push(default)
namespace skiff::phi {

// What each of prelu's slopes serves.
enum class PReluMode { kAll, kChannel, kElement };

// When dropout makes up for the elements that it drops.
enum class DropoutMode { kDownscaleInInference, kUpscaleInTraining };

}  // namespace skiff::phi
#pragma GCC visibility pop
