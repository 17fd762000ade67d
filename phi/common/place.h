// Where memory lives (Place), and which family of kernels works on it (Backend).
#pragma once

#include <cstdint>
#include <string>

namespace skiff::phi {

// Open-ended: devices from plug-ins are numbered from CUSTOM.
enum class Backend : uint8_t { ALL_BACKEND, CPU, GPU, XPU, CUSTOM };

class Place {
 public:
  constexpr Place() = default;
  constexpr explicit Place(Backend backend, int device_id = 0)
      : backend_(backend), device_id_(device_id) {}

  constexpr Backend backend() const { return backend_; }
  constexpr int device_id() const { return device_id_; }
  bool operator==(const Place&) const = default;

 private:
  Backend backend_ = Backend::CPU;
  int device_id_ = 0;
};

constexpr Place CPUPlace() { return Place(Backend::CPU); }

inline std::string ToString(Backend backend) {
  constexpr const char* kNames[] = {"ALL_BACKEND", "CPU", "GPU", "XPU"};
  return backend < Backend::CUSTOM ? kNames[static_cast<int>(backend)] : "CUSTOM";
}

inline std::string ToString(Place place) {
  if (place == CPUPlace()) return "CPU";
  return ToString(place.backend()) + ":" + std::to_string(place.device_id());
}

}  // namespace skiff::phi
