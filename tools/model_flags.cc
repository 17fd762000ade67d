#include "tools/model_flags.h"

#include <algorithm>
#include <cmath>

#include "absl/strings/ascii.h"
#include "skiff/framework/io/npy.h"
#include "skiff/phi/core/scoped_limits.h"

namespace skiff::tools {
namespace {

std::string DescribeInputs(const InputDescs& inputs) {
  std::vector<std::string> described;
  described.reserve(inputs.size());
  for (const framework::VarDesc& input : inputs) {
    described.push_back(phi::Format("'%s' %s", input.Name(), DeclaredType(input)));
  }
  return inputs.empty() ? "no inputs" : Join(described);
}

phi::DenseTensor ReadInput(const framework::VarDesc& input, const std::string& path,
                           const std::vector<std::string>& lod_levels) {
  try {
    phi::DenseTensor tensor = framework::LoadNpy(path, input.GetDataType());
    tensor.Resize(FitToRank(tensor.dims(), input));
    phi::LoD lod;
    for (const std::string& level : lod_levels) lod.push_back(ParseSizes(kLod, level, ','));
    PADDLE_ENFORCE(lod.empty() || tensor.rank() > 0,
                   errors::InvalidArgument("a tensor of rank 0 cannot have a LoD"));
    if (!lod.empty()) phi::CheckLoD(lod, tensor.dims()[0]);
    tensor.set_lod(std::move(lod));
    return tensor;
  } catch (phi::EnforceNotMet& error) {
    error.AddContext(phi::Format("for input '%s', which the model wants as %s", input.Name(),
                                 DeclaredType(input)));
    throw;
  }
}

}  // namespace

Config MakeConfig(const Arguments& arguments) {
  Config config(arguments.operand);
  config.SetCpuMathLibraryNumThreads(arguments.Count(kThreads, 0));
  config.SwitchIrOptim(!arguments.Has(kNoOptimize));
  if (arguments.Has(kDevice)) config.SetPlace(phi::ParsePlace(arguments.Value(kDevice)));
  config.SwitchFallback(!arguments.Has(kNoFallback));
  config.EnableCheckNan(arguments.Has(kCheckNan));
  config.SetMemoryLimit(MemoryLimit(arguments));
  config.SetTimeout(arguments.Amount(kTimeLimit, 0));
  return config;
}

size_t MemoryLimit(const Arguments& arguments) {
  if (!arguments.Has(kMemoryLimit)) return 0;
  const std::string text = absl::AsciiStrToUpper(arguments.Value(kMemoryLimit));
  std::string_view number = text;
  if (number.ends_with('B')) number.remove_suffix(number.ends_with("IB") ? 2 : 1);
  const size_t unit = number.empty() ? number.npos : std::string_view("KMGT").find(number.back());
  if (unit != number.npos) number.remove_suffix(1);
  const double bytes = std::ldexp(ParseNonNegative<double>(number).value_or(-1),
                                  unit == number.npos ? 0 : 10 * static_cast<int>(unit + 1));
  PADDLE_ENFORCE(
      bytes >= 0 && bytes < 0x1p63,
      errors::InvalidArgument("--%s takes bytes, or a size such as 512M or 1.5G, not '%s'",
                              kMemoryLimit.name, arguments.Value(kMemoryLimit)));
  return static_cast<size_t>(std::ceil(bytes));
}

framework::Model LoadWithinLimits(const std::string& path, const Arguments& arguments) {
  const phi::ScopedLimits limits(MemoryLimit(arguments), arguments.Amount(kTimeLimit, 0));
  return framework::LoadModel(path);
}

InputDescs InputsOf(const Predictor& predictor) {
  InputDescs inputs;
  for (const std::string& name : predictor.GetInputNames())
    inputs.push_back(predictor.GetInputDesc(name));
  return inputs;
}

ValuesByInput GroupByInput(const Arguments& arguments, const Flag& flag, const InputDescs& inputs) {
  ValuesByInput values;
  for (const std::string& word : arguments.Values(flag)) {
    // Names and paths may both contain '=', so the model's names decide where to cut.
    const std::string* longest = nullptr;
    for (const framework::VarDesc& input : inputs) {
      const std::string& name = input.Name();
      if (word.starts_with(name + "=") && (!longest || name.size() > longest->size())) {
        longest = &name;
      }
    }
    if (longest == nullptr) {
      const size_t cut = word.find('=');
      const std::string cause =
          cut == std::string::npos
              ? phi::Format("--%s takes %s, not '%s'", flag.name, flag.value, word)
              : phi::Format("--%s names the unknown input '%s'", flag.name, word.substr(0, cut));
      PADDLE_THROW(errors::InvalidArgument("%s; the model has %s", cause, DescribeInputs(inputs)));
    }
    values[*longest].push_back(word.substr(longest->size() + 1));
  }
  return values;
}

std::vector<int64_t> ParseSizes(const Flag& flag, std::string_view text, char separator) {
  std::vector<int64_t> sizes;
  for (size_t start = 0; !text.empty() && start <= text.size();) {
    const size_t end = std::min(text.find(separator, start), text.size());
    const auto size = ParseNonNegative<int64_t>(text.substr(start, end - start));
    PADDLE_ENFORCE(size, errors::InvalidArgument("--%s has the form %s, which '%s' does not fit",
                                                 flag.name, flag.value, text));
    sizes.push_back(*size);
    start = end + 1;
  }
  return sizes;
}

std::string DeclaredType(const framework::VarDesc& var) {
  return phi::Format("%s%s", var.GetDataType(), var.GetShape());
}

phi::DDim FitToRank(const phi::DDim& dims, const framework::VarDesc& input) {
  const phi::DDim& declared = input.GetShape();
  const auto is_scalar = [](const phi::DDim& shape) {
    return shape.empty() || shape == phi::DDim{1};
  };
  if (is_scalar(dims) && is_scalar(declared)) return declared;
  PADDLE_ENFORCE_EQ(dims.size(), declared.size(),
                    errors::InvalidArgument("the shape %s has rank %d where '%s' needs rank %d",
                                            dims, dims.size(), input.Name(), declared.size()));
  return dims;
}

framework::FeedMap ReadGivenInputs(const Arguments& arguments, const InputDescs& inputs) {
  const ValuesByInput paths = GroupByInput(arguments, kInput, inputs);
  ValuesByInput lods = GroupByInput(arguments, kLod, inputs);
  for (const auto& [name, levels] : lods) {
    PADDLE_ENFORCE(paths.contains(name),
                   errors::InvalidArgument("--lod needs --input for '%s'", name));
  }
  framework::FeedMap feeds;
  for (const auto& [name, given] : paths) {
    PADDLE_ENFORCE_EQ(given.size(), 1,
                      errors::InvalidArgument("input '%s' is given more than once", name));
    feeds[name] = ReadInput(*std::ranges::find(inputs, name, &framework::VarDesc::Name), given[0],
                            lods[name]);
  }
  return feeds;
}

framework::FeedMap ReadInputs(const Arguments& arguments, const InputDescs& inputs) {
  const ValuesByInput paths = GroupByInput(arguments, kInput, inputs);
  InputDescs missing = inputs;
  std::erase_if(missing,
                [&](const framework::VarDesc& input) { return paths.contains(input.Name()); });
  PADDLE_ENFORCE(missing.empty(),
                 errors::InvalidArgument("--input is missing for %s", DescribeInputs(missing)));
  return ReadGivenInputs(arguments, inputs);
}

std::vector<Arguments> SplitIntoRuns(const Arguments& arguments, const InputDescs& inputs) {
  const ValuesByInput paths = GroupByInput(arguments, kInput, inputs);
  ValuesByInput lods = GroupByInput(arguments, kLod, inputs);
  size_t count = 1;
  for (const auto& [name, files] : paths) count = std::max(count, files.size());
  if (count == 1) return {arguments};

  std::vector<Arguments> runs(count);
  for (const auto& [name, levels] : lods) {
    const size_t files = paths.contains(name) ? paths.at(name).size() : 1;
    PADDLE_ENFORCE_EQ(
        levels.size() % files, 0,
        errors::InvalidArgument("'%s' has %d files, which cannot share %d --lod evenly", name,
                                files, levels.size()));
    const size_t depth = levels.size() / files;
    for (size_t i = 0; i < count * depth; ++i) {
      runs[i / depth].flags[kLod.name].push_back(name + "=" + levels[i % levels.size()]);
    }
  }
  for (const auto& [name, files] : paths) {
    PADDLE_ENFORCE(files.size() == 1 || files.size() == count,
                   errors::InvalidArgument("'%s' has %d files, and another input has %d", name,
                                           files.size(), count));
    for (size_t i = 0; i < count; ++i) {
      runs[i].flags[kInput.name].push_back(name + "=" + files[i % files.size()]);
    }
  }
  return runs;
}

}  // namespace skiff::tools
