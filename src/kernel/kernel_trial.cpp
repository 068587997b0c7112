#include "kernel/kernel_trial.hpp"

#include <algorithm>
#include <cmath>

#include "base/statistics.hpp"
#include "base/units.hpp"
#include "kernel/kernel_data.hpp"
#include "kernel/kernel_device.hpp"
#include "meter/meter.hpp"
#include "os/host.hpp"
#include "space/expression.hpp"

namespace wattune {
namespace {

constexpr std::size_t kTimedLaunches = 7, kLongestDetail = 2000;
constexpr double kTimingBudgetS = 1;
constexpr double kShortestRealLaunchS = 1e-7;
constexpr double kEnergySpanS = 0.6, kBatchS = 0.02, kLargestBatch = 500;

std::unique_ptr<KernelDevice> open_device(const KernelSpec& spec) {
  return spec.language == Language::cuda ? open_cuda_device() : open_opencl_device(spec.device);
}

LaunchShape shape_of(const KernelEntry& entry, const Setting& values) {
  const auto threads = [&](const std::string& text) {
    const double count = std::ceil(Expression(text).number(values));
    if (count < 1 || count > 0x1p31) throw bad_input("the launch size '{}' is {}", excerpt(text), count);
    return static_cast<std::size_t>(count);
  };
  LaunchShape shape{static_cast<unsigned>(entry.global.size())};
  if (!entry.local.empty()) shape.local = {1, 1, 1};
  for (std::size_t axis = 0; axis < entry.global.size(); ++axis) {
    shape.global[axis] = threads(entry.global[axis]);
    if (entry.local.empty()) continue;
    const std::size_t group = shape.local[axis] = threads(entry.local[axis]);
    shape.global[axis] = (shape.global[axis] + group - 1) / group * group;
  }
  return shape;
}

// A compiled kernel with its arguments, after its first launch.
struct LoadedKernel {
  LaunchShape shape;
  std::vector<std::string> outputs;  // empty for the other arguments

  LoadedKernel(KernelDevice& device, const KernelSpec& spec, const KernelEntry& entry, Setting values) {
    values.insert(spec.constants.begin(), spec.constants.end());
    shape = shape_of(entry, values);
    std::string source;
    for (const auto& [name, value] : values) {
      if (!is_knob(name)) source += fmt::format("#define {} {}\n", name, to_text(value));
    }
    std::vector<std::string> options = spec.options;
    options.emplace_back("-I.");
    device.compile(source + "#line 1\n" + spec.source, entry.name, options);
    for (const KernelArgument& argument : spec.arguments) {
      std::string bytes = argument_bytes(argument, outputs.size(), argument.size.empty() ? values : spec.constants);
      argument.size.empty() ? device.add_scalar(bytes) : device.add_array(bytes);
      outputs.push_back(argument.output ? std::move(bytes) : "");
    }
    device.launch(shape, 1);
    for (std::size_t i = 0; i < outputs.size(); ++i) {
      if (!outputs[i].empty()) device.read_array(i, outputs[i]);
    }
  }
};

Measurement kernel_failure(Status status, std::string_view detail) {
  return {.status = status, .detail = std::string(trim(detail.substr(0, kLongestDetail)))};
}

Measurement timed(KernelDevice& device, const LaunchShape& shape) {
  std::vector<double> times;
  for (const double end_s = monotonic_s() + kTimingBudgetS; times.size() < kTimedLaunches && monotonic_s() < end_s;) {
    const double before_s = monotonic_s();
    const double time_s = times.emplace_back(device.launch(shape, 1));
    const double waited_s = monotonic_s() - before_s;
    if (time_s >= kShortestRealLaunchS && time_s < 1.5 * waited_s + 1e-3) continue;
    return kernel_failure(Status::impossible_time, fmt::format("the device reported {} s for a launch that took {}",
                                                               time_s, duration_text(waited_s)));
  }
  return {.time_s = median(times), .wall_s = median(times)};
}

// One launch is far too short for the sensor, so this takes the mean power of many and the time of one.
void add_energy(Measurement& result, KernelDevice& device, const LaunchShape& shape, const std::vector<Gpu>& gpus) {
  const double time_s = result.time_s.value();
  const auto launch_for = [&](double seconds) {
    const auto batch = static_cast<std::size_t>(std::clamp(kBatchS / time_s, 1.0, kLargestBatch));
    for (const double end_s = monotonic_s() + seconds; monotonic_s() < end_s;) device.launch(shape, batch);
  };
  Meter meter(gpus);
  const SpanId span = meter.open();
  launch_for(std::max(kEnergySpanS, sensor_memory_s(gpus)));
  meter.close(span);
  result = meter.take(span);
  scale_run(result, time_s / result.wall_s.value());
}

}  // namespace

KernelReference make_reference(const KernelSpec& spec, const Setting& setting) {
  const auto device = open_device(spec);
  KernelReference reference{"", device->name, device->pci_vendor};
  std::vector<std::string> outputs(spec.arguments.size());
  try {
    if (spec.reference) outputs = LoadedKernel(*device, spec, *spec.reference, setting).outputs;
  } catch (const CompileError& error) {
    throw bad_input("it does not compile at {}:\n{}", to_text(setting), error.what());
  }
  bool wrote_anything = false;
  for (std::size_t i = 0; i < outputs.size(); ++i) {
    const KernelArgument& argument = spec.arguments[i];
    if (!argument.output) continue;
    const std::string before = argument_bytes(argument, i, spec.constants);
    if (!argument.expected_file.empty()) outputs[i] = read_array_file(argument.expected_file, before.size());
    wrote_anything = wrote_anything || outputs[i] != before;
    reference.outputs += outputs[i];
  }
  if (!wrote_anything) throw bad_input("it leaves every output as it was, so a kernel that does nothing would win");
  return reference;
}

Measurement try_kernel(const KernelSpec& spec, const Setting& setting, std::string_view expected,
                       const std::vector<Gpu>& metered) {
  const auto device = open_device(spec);
  try {
    const LoadedKernel kernel(*device, spec, spec.entry, setting);
    for (std::size_t i = 0; i < kernel.outputs.size(); ++i) {
      const std::string& got = kernel.outputs[i];
      if (const auto difference =
              first_difference(spec.arguments[i], got, expected.substr(0, got.size()), spec.tolerance)) {
        return kernel_failure(Status::wrong_result, *difference);
      }
      expected.remove_prefix(got.size());
    }
    Measurement result = timed(*device, kernel.shape);
    if (result.ok() && !metered.empty()) add_energy(result, *device, kernel.shape, metered);
    return result;
  } catch (const CompileError& error) {
    return kernel_failure(Status::compile_error, error.what());
  } catch (const Error& error) {
    return kernel_failure(Status::failed, error.what());
  }
}

}  // namespace wattune
