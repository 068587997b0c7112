#include "device/nvidia/nvrtc.hpp"

#include <algorithm>
#include <filesystem>

#include "base/error.hpp"

namespace wattune::nvrtc {
namespace {

const std::vector<std::string> kNewestFirst{"libnvrtc.so.13", "libnvrtc.so.12", "libnvrtc.so.11.2",
                                            "/usr/local/cuda/lib64/libnvrtc.so"};

std::optional<SharedLibrary> chosen;

// Each major release drops old GPUs: NVRTC 13 no longer compiles for a V100.
bool reaches_back_to(const SharedLibrary& candidate, int capability) {
  const auto count_of = reinterpret_cast<int (*)(int*)>(candidate.symbol("nvrtcGetNumSupportedArchs"));
  const auto list_of = reinterpret_cast<int (*)(int*)>(candidate.symbol("nvrtcGetSupportedArchs"));
  int count = 0;
  if (count_of == nullptr || list_of == nullptr || count_of(&count) != 0 || count <= 0) return true;
  std::vector<int> supported(count);
  return list_of(supported.data()) != 0 || std::ranges::min(supported) <= capability;
}

void choose_for(int capability) {
  if (chosen) return;
  for (const std::string& name : kNewestFirst) {
    const SharedLibrary candidate({name});
    if (candidate && reaches_back_to(candidate, capability)) return void(chosen = candidate);
  }
  if (!library()) throw device_error("NVRTC was not found; add its folder to LD_LIBRARY_PATH ({})", library().error());
  throw device_error("this NVRTC is too new for a GPU of sm_{}; put CUDA 12's libnvrtc.so.12 on LD_LIBRARY_PATH",
                     capability);
}

// The headers that came with the library, as a toolkit, conda or pip lays them out. From CUDA 13 on, some that
// <cooperative_groups.h> needs are in cccl/.
std::vector<std::string> include_options() {
  const std::string prefix = library().folder() + "/..";
  std::vector<std::string> options;
  for (const std::string& folder :
       {prefix + "/include", prefix + "/targets/x86_64-linux/include", prefix + "/targets/sbsa-linux/include",
        prefix + "/../cuda_runtime/include", std::string("/usr/local/cuda/include")}) {
    for (const std::string& path : {folder, folder + "/cccl"}) {
      if (std::error_code ignored; std::filesystem::is_directory(path, ignored)) options.push_back("-I" + path);
    }
  }
  return options;
}

template <class Size, class Read>
std::vector<char> program_part(cuda::Handle program, const Size& size_of, const Read& read) {
  std::size_t size = 0;
  size_of(program, &size);
  std::vector<char> bytes(size + 1);
  read(program, bytes.data());
  return bytes;
}

}  // namespace

const SharedLibrary& library() {
  if (chosen) return *chosen;
  static const SharedLibrary newest(kNewestFirst);
  return newest;
}

// Machine code, unlike PTX, also loads in a driver that is older than NVRTC.
Compiled compile(const std::string& source, const std::string& entry, int capability,
                 const std::vector<std::string>& options) {
  choose_for(capability);
  std::vector<std::string> all_options = include_options();
  const auto names_architecture = [](const std::string& option) {
    return option.starts_with("-arch") || option.starts_with("--gpu-arch");
  };
  if (std::ranges::none_of(options, names_architecture))
    all_options.push_back(fmt::format("--gpu-architecture=sm_{}", capability));
  all_options.insert(all_options.end(), options.begin(), options.end());
  std::vector<const char*> words;
  for (const std::string& option : all_options) words.push_back(option.c_str());

  cuda::Handle program = nullptr;
  if (create(&program, source.c_str(), "kernel.cu", 0, nullptr, nullptr) != 0)
    throw work_failed("NVRTC does not start");
  add_name(program, entry.c_str());
  const char* symbol = nullptr;
  if (compile_program(program, static_cast<int>(words.size()), words.data()) != 0 ||
      lowered_name(program, entry.c_str(), &symbol) != 0) {
    return {.log = program_part(program, log_size, log).data()};
  }
  return {program_part(program, binary_size, binary), symbol};
}

}  // namespace wattune::nvrtc
