#include "tools/trace.h"

#include <nlohmann/json.hpp>
#include <utility>

#include "skiff/framework/io/file.h"
#include "tools/command.h"

namespace skiff::tools {
namespace {

using framework::Lane;
using framework::StepEvent;
using framework::StepInfo;
using nlohmann::json;

std::string DescribeShape(const phi::MetaTensor& tensor) {
  if (tensor.type() == phi::TensorType::kTensorArray ||
      tensor.dtype() == phi::DataType::UNDEFINED) {
    return ToString(tensor);
  }
  std::vector<std::string> sizes;
  for (int64_t size : tensor.dims()) sizes.push_back(phi::Print(size));
  const std::string dims = sizes.empty() ? "scalar" : Join(sizes, "x");
  return tensor.dtype() == phi::DataType::FLOAT32 ? dims : ToString(tensor.dtype()) + " " + dims;
}

std::string DescribeShapes(const std::vector<phi::MetaTensor>& tensors) {
  std::vector<std::string> shapes;
  shapes.reserve(tensors.size());
  for (const phi::MetaTensor& tensor : tensors) shapes.push_back(DescribeShape(tensor));
  return Join(shapes);
}

double Microseconds(std::chrono::steady_clock::duration duration) {
  return std::chrono::duration<double, std::micro>(duration).count();
}

// Track 0 is left out, since Perfetto takes that thread for the kernel's idle one.
int TrackOf(Lane lane) { return static_cast<int>(lane) + 1; }

json TrackName(Lane lane) {
  constexpr const char* kNames[framework::kLanes] = {"host", "device",  "copy in",   "copy out",
                                                     "send", "receive", "collective"};
  return {{"ph", "M"},
          {"name", "thread_name"},
          {"pid", 1},
          {"tid", TrackOf(lane)},
          {"args", {{"name", kNames[static_cast<int>(lane)]}}}};
}

json Slice(const StepEvent& event, const StepInfo& step, const StepEvent& first) {
  json slice = {{"ph", "X"},
                {"pid", 1},
                {"tid", TrackOf(step.lane)},
                {"ts", Microseconds(event.start - first.start)},
                {"dur", Microseconds(event.duration)}};
  if (event.phase == StepEvent::Phase::kReshape) {
    slice["name"] = "Reshape";
    slice["args"] = {{"first step", event.step}};
    return slice;
  }
  slice["name"] = step.type;
  slice["args"] = {{"step", event.step},
                   {"key", ToString(step.key)},
                   {"shapes", tools::DescribeShapes(event)},
                   {"variables", Join(step.inputs) + " -> " + Join(step.outputs)},
                   {"flops", event.flops},
                   {"bytes", event.bytes}};
  return slice;
}

}  // namespace

std::string DescribeShapes(const StepEvent& event) {
  return DescribeShapes(event.inputs) + " -> " + DescribeShapes(event.outputs);
}

void Trace::Add(const StepEvent& event) {
  if (events_.size() < kMostEvents) events_.push_back(event);
}

void Trace::Write(const std::string& path, const std::vector<StepInfo>& steps) const {
  json entries = json::array();
  bool is_named[framework::kLanes] = {};
  for (const StepEvent& event : events_) {
    const StepInfo& step = steps[event.step];
    if (!std::exchange(is_named[static_cast<int>(step.lane)], true)) {
      entries.push_back(TrackName(step.lane));
    }
    entries.push_back(Slice(event, step, events_.front()));
  }
  // A model's names may hold any bytes. Those that are not UTF-8 become U+FFFD.
  framework::WriteFile(
      path, json{{"traceEvents", std::move(entries)}}.dump(
                /*indent=*/-1, ' ', /*ensure_ascii=*/true, json::error_handler_t::replace));
}

}  // namespace skiff::tools
