#include "skiff/phi/common/place.h"

#include <algorithm>
#include <limits>
#include <mutex>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "skiff/phi/common/enforce.h"
#include "skiff/phi/common/fork.h"

namespace skiff::phi {
namespace {

constexpr std::string_view kPinnedSuffix = "_pinned";

struct BackendNames {
  ForkSafe<std::mutex> mutex;
  std::vector<std::string> by_number = {"ALL_BACKEND", "CPU", "GPU", "XPU"};
};

BackendNames& Names() {
  static auto* names = new BackendNames;
  return *names;
}

}  // namespace

Backend BackendFromName(std::string_view name) {
  // A name becomes part of a file's name, when a module is looked for.
  const auto is_plain = [](char c) { return absl::ascii_isalnum(c) || c == '_'; };
  PADDLE_ENFORCE(!name.empty() && std::ranges::all_of(name, is_plain),
                 errors::InvalidArgument("'%s' is no name of a device, which has only letters, "
                                         "digits and underscores",
                                         name));
  const std::string wanted(name);
  const std::lock_guard lock(Names().mutex);
  std::vector<std::string>& names = Names().by_number;
  const size_t number =
      std::ranges::find_if(
          names, [&](const std::string& known) { return absl::EqualsIgnoreCase(known, wanted); }) -
      names.begin();
  PADDLE_ENFORCE_LE(number, std::numeric_limits<uint8_t>::max(),
                    errors::ResourceExhausted("there are too many kinds of device for %s", name));
  if (number == names.size()) names.push_back(wanted);
  return static_cast<Backend>(number);
}

std::string ToString(Backend backend) {
  const std::lock_guard lock(Names().mutex);
  const auto number = static_cast<size_t>(backend);
  return number < Names().by_number.size() ? Names().by_number[number] : "CUSTOM";
}

std::string ToString(Place place) {
  if (place.is_pinned()) {
    return Format("%s%s", absl::AsciiStrToLower(ToString(place.pinned_for())), kPinnedSuffix);
  }
  if (place == CPUPlace()) return "cpu";
  return Format("%s:%d", absl::AsciiStrToLower(ToString(place.backend())), place.device_id());
}

Place ParsePlace(std::string_view text) {
  if (text.ends_with(kPinnedSuffix)) {
    return Place::Pinned(BackendFromName(text.substr(0, text.size() - kPinnedSuffix.size())));
  }
  const size_t colon = text.find(':');
  int device_id = 0;
  PADDLE_ENFORCE(
      colon == std::string_view::npos ||
          (absl::SimpleAtoi(std::string(text.substr(colon + 1)), &device_id) && device_id >= 0),
      errors::InvalidArgument("'%s' is no place: one is written cpu, opencl or gpu:0", text));
  return Place(BackendFromName(text.substr(0, colon)), device_id);
}

}  // namespace skiff::phi
