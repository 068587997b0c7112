#pragma once

#include <fmt/core.h>

#include <filesystem>

#include "os/host.hpp"

namespace wattune {

// The path of a public recording. Without it, the benchmark ends here.
inline std::string recording_named(const std::string& name) {
  const std::string folder = environment("WATTUNE_DATA").value_or("../shared/data");
  if (std::filesystem::exists(folder + "/" + name)) return folder + "/" + name;
  fmt::print("Skipped: there is no {} in {}; WATTUNE_DATA names the folder of recordings\n\n", name, folder);
  std::exit(0);
}

}  // namespace wattune
