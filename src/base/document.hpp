#pragma once

#include <string>

namespace wattune {

// Something kept in the store beside the measurements. A newer one of the same kind and key replaces it.
struct Document {
  static constexpr const char* kSensor = "sensor";
  static constexpr const char* kProfile = "profile";
  static constexpr const char* kWatch = "auto";
  static constexpr const char* kLessons = "lessons";

  std::string kind, key;
  std::string record;  // JSON
};

}  // namespace wattune
