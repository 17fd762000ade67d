// Where memory lives (Place), and which family of kernels works on it (Backend).
#pragma once

#include <compare>
#include <cstdint>
#include <string>
#include <string_view>

#pragma GCC visibility push(default)
namespace skiff::phi {

// In order of priority: of an eager call's arguments, the highest decides where it runs.
// Open-ended: other devices are numbered from CUSTOM, as their names are first seen.
enum class Backend : uint8_t { ALL_BACKEND, CPU, GPU, XPU, CUSTOM };

// Case does not matter. A name that is new gets the next number.
Backend BackendFromName(std::string_view name);
// "CPU", "GPU", or a custom device's name as it was first spelled.
std::string ToString(Backend backend);

class Place {
 public:
  constexpr Place() = default;
  constexpr explicit Place(Backend backend, int device_id = 0)
      : backend_(backend), device_id_(device_id) {}

  // Host memory that devices of `device` can copy to and from while the host does other work.
  static constexpr Place Pinned(Backend device) {
    Place place;
    place.pinned_for_ = device;
    return place;
  }

  // Whose kernels work on it: the CPU's, if it is pinned.
  constexpr Backend backend() const { return backend_; }
  constexpr int device_id() const { return device_id_; }
  constexpr bool is_host() const { return backend_ == Backend::CPU; }
  constexpr bool is_pinned() const { return pinned_for_ != Backend::CPU; }
  constexpr Backend pinned_for() const { return pinned_for_; }

  friend bool operator==(const Place&, const Place&) = default;
  friend auto operator<=>(const Place&, const Place&) = default;  // NOLINT(*-use-nullptr)

 private:
  Backend backend_ = Backend::CPU;
  Backend pinned_for_ = Backend::CPU;
  int device_id_ = 0;
};

constexpr Place CPUPlace() { return Place(Backend::CPU); }
constexpr Place GPUPlace(int device_id = 0) { return Place(Backend::GPU, device_id); }
constexpr Place GPUPinnedPlace() { return Place::Pinned(Backend::GPU); }
constexpr Place XPUPlace(int device_id = 0) { return Place(Backend::XPU, device_id); }
inline Place CustomPlace(std::string_view name, int device_id = 0) {
  return Place(BackendFromName(name), device_id);
}

// "cpu", "gpu:0", "opencl:1", "gpu_pinned".
std::string ToString(Place place);
// The reverse; without a number it is device 0. Whether the device exists is not checked.
Place ParsePlace(std::string_view text);

}  // namespace skiff::phi
#pragma GCC visibility pop
