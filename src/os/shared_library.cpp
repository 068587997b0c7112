#include "os/shared_library.hpp"

#include <dlfcn.h>
#include <link.h>

#include <filesystem>

namespace wattune {

SharedLibrary::SharedLibrary(const std::vector<std::string>& names) {
  for (const std::string& name : names) {
    handle_ = dlopen(name.c_str(), RTLD_NOW | RTLD_LOCAL);
    if (handle_ != nullptr) return;
    if (const char* cause = dlerror(); error_.empty()) error_ = cause;
  }
}

void* SharedLibrary::symbol(const char* name) const { return handle_ == nullptr ? nullptr : dlsym(handle_, name); }

std::string SharedLibrary::folder() const {
  link_map* loaded = nullptr;
  if (handle_ == nullptr || dlinfo(handle_, RTLD_DI_LINKMAP, &loaded) != 0) return "";
  return std::filesystem::path(loaded->l_name).parent_path();
}

}  // namespace wattune
