#include <algorithm>
#include <map>

#include "plugins/opencl/module.h"
#include "plugins/opencl/runtime.h"

namespace skiff::opencl {
namespace {

// PoCL compiles a kernel anew for each size of work-group, and again for a grid that is wider than
// 65535. So groups are of one size, and a long grid is folded into rows.
constexpr int64_t kGroupSize = 64;
constexpr int64_t kWidestGrid = 32768;

// The kernel that calls an item. Each of its pointers arrives as a buffer and an offset.
std::string EntryFor(const char* item, size_t pointers) {
  std::string parameters;
  std::string arguments;
  for (size_t i = 0; i < pointers; ++i) {
    parameters += phi::Format(", __global char* buffer%d, ulong offset%d", i, i);
    arguments += phi::Format(", (__global void*)(buffer%d + offset%d)", i, i);
  }
  return phi::Format(R"(
__kernel void Entry(int count, %sParams params%s) {
  const size_t i = get_global_id(1) * get_global_size(0) + get_global_id(0);
  if (i < count) %s(i, &params%s);
})",
                     item, parameters, item, arguments);
}

// By default, OpenCL lets both be a few last bits off.
const char* RoundingOption(const Device& device) {
  const bool can =
      device.handle.getInfo<CL_DEVICE_SINGLE_FP_CONFIG>() & CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT;
  return can ? "-cl-fp32-correctly-rounded-divide-sqrt" : "";
}

struct Compiled {
  cl::Kernel kernel;
  int64_t group_size;
};

}  // namespace

struct ItemKernel::State {
  const char* file;
  const char* name;
  std::string_view element;
  std::mutex mutex = {};  // A kernel holds one set of arguments, until it is queued.
  std::map<const Device*, Compiled> compiled = {};

  Compiled Compile(const Device& device, size_t pointers) const {
    PADDLE_ENFORCE(element != "double" || device.has_doubles,
                   phi::errors::Unimplemented("the OpenCL device %s has no float64", device.name));
    const cl::Program program(
        device.context,
        phi::Format("typedef %s T;\n%s%s", element, SourceOf(file), EntryFor(name, pointers)));
    try {
      program.build(phi::Format("-cl-std=CL1.2 -w %s", RoundingOption(device)).c_str());
    } catch (const cl::BuildError&) {
      PADDLE_THROW(
          phi::errors::External("%s cannot compile %s of %s: %s", device.name, name, file,
                                program.getBuildInfo<CL_PROGRAM_BUILD_LOG>(device.handle)));
    }
    const cl::Kernel kernel(program, "Entry");
    const size_t largest = kernel.getWorkGroupInfo<CL_KERNEL_WORK_GROUP_SIZE>(device.handle);
    return {kernel, std::min(kGroupSize, static_cast<int64_t>(largest))};
  }

  Compiled& For(const Device& device, size_t pointers) {
    const auto found = compiled.find(&device);
    return found != compiled.end() ? found->second : compiled[&device] = Compile(device, pointers);
  }
};

ItemKernel::ItemKernel(const char* file, const char* name, const char* element)
    : state_(new State{file, name, element}) {}

ItemKernel::~ItemKernel() = default;

void ItemKernel::Enqueue(const phi::CustomContext& dev_ctx, int count,
                         std::span<const std::byte> params,
                         std::initializer_list<const void*> pointers) {
  SkiffStream* stream = dev_ctx.stream().handle();
  const std::lock_guard lock(state_->mutex);
  Checked([&] {
    auto& [kernel, group_size] = state_->For(stream->device(), pointers.size());
    cl_uint argument = 0;
    kernel.setArg(argument++, cl_int{count});
    kernel.setArg(argument++, params.size(), params.data());
    for (const void* pointer : pointers) {
      const Location location = Resolve(pointer);
      kernel.setArg(argument++, location.buffer);
      kernel.setArg(argument++, cl_ulong{location.offset});
    }
    const int64_t rows = phi::CeilDiv(count, kWidestGrid);
    const int64_t width = phi::RoundUp(phi::CeilDiv(count, rows), group_size);
    cl::Event launch;
    stream->queue().enqueueNDRangeKernel(kernel, cl::NullRange, cl::NDRange(width, rows),
                                         cl::NDRange(group_size, 1), nullptr, &launch);
    stream->Track(launch);
  });
}

}  // namespace skiff::opencl
