#include "predict/gpu_spec_file.hpp"

#include <algorithm>
#include <filesystem>

#include "text/embedded.hpp"
#include "text/fields.hpp"
#include "text/toml.hpp"

namespace wattune {
namespace {

constexpr std::size_t kMostSpecClocks = 1000;
constexpr double kSmallestConstant = 1e-6, kLargestConstant = 1e9;

double checked_constant(Fields& fields, const char* name, double value) {
  if (value >= kSmallestConstant && value <= kLargestConstant) return value;
  throw fields.error(name, fmt::format("it must lie between {} and {}", kSmallestConstant, kLargestConstant));
}

std::vector<double> clock_list(Fields& fields, const char* name, double default_mhz) {
  std::set<double> clocks{default_mhz};
  for (const double mhz : fields.require<std::vector<double>>(name)) clocks.insert(checked_constant(fields, name, mhz));
  if (clocks.size() > kMostSpecClocks) throw fields.error(name, fmt::format("the limit is {} clocks", kMostSpecClocks));
  return {clocks.begin(), clocks.end()};
}

}  // namespace

GpuSpec load_gpu_spec(const std::string& name_or_path) {
  std::vector<std::string> built_in;
  for (const auto& [file, text] : embedded_files()) {
    if (!file.ends_with(".toml")) continue;
    const std::string name(file.substr(0, file.rfind('.')));
    if (name == lowercase(name_or_path)) return gpu_spec_from(parse_toml(text, name), name);
    built_in.push_back(name);
  }
  if (std::error_code ignored; !std::filesystem::exists(name_or_path, ignored)) {
    throw bad_input("'{}' is neither a file nor one of {}", excerpt(name_or_path), join(built_in, ", "));
  }
  TextInput input(name_or_path);
  return gpu_spec_from(read_toml(input), name_or_path);
}

GpuSpec gpu_spec_from(const Json& json, const std::string& where) {
  Fields fields(json, where);
  GpuSpec gpu{fields.get<std::string>("device").value_or("")};
  for (const auto& [name, member] : kSpecNumbers)
    gpu.*member = checked_constant(fields, name, fields.require<double>(name));
  gpu.core_mhz = clock_list(fields, kCoreMhz, gpu.default_core_mhz);
  gpu.mem_mhz = clock_list(fields, kMemMhz, gpu.default_mem_mhz);
  fields.refuse_unread();
  return gpu;
}

Json gpu_spec_json(const GpuSpec& gpu) {
  const auto values = [](const std::vector<double>& clocks) {
    return std::vector<Value>(clocks.begin(), clocks.end());
  };
  Json json{{"device", gpu.device}, {kCoreMhz, values(gpu.core_mhz)}, {kMemMhz, values(gpu.mem_mhz)}};
  for (const auto& [name, member] : kSpecNumbers) json[name] = Value(gpu.*member);
  return json;
}

// JSON's strings, numbers and flat lists are also TOML's.
std::string gpu_spec_toml(const GpuSpec& gpu) {
  const Json json = gpu_spec_json(gpu);
  std::string text;
  for (const auto& [name, value] : json.items()) text += fmt::format("{} = {}\n", name, json_text(value));
  return text;
}

}  // namespace wattune
