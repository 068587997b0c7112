#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/names.hpp"
#include "base/setting.hpp"

namespace wattune {

enum class Language { opencl, cuda };
inline constexpr Names<Language, 2> kLanguageNames{"a language", {"opencl", "cuda"}};

enum class ElementType { float32, float64, int8, uint8, int16, uint16, int32, uint32, int64, uint64 };
inline constexpr Names<ElementType, 10> kElementTypeNames{
    "a type", {"float", "double", "char", "uchar", "short", "ushort", "int", "uint", "long", "ulong"}};

// Sizes and values are expressions of the constants; a scalar's may use the parameters too.
struct KernelArgument {
  std::string name;
  ElementType type = ElementType::float32;
  std::string value;         // of a scalar
  std::string size;          // of an array, in elements
  double low = 0, high = 0;  // an array is filled at random between these
  std::string file;          // or with this file's bytes
  bool output = false;
  std::string expected_file;
};

// Both sizes count threads. `local` may be empty in OpenCL.
struct KernelEntry {
  std::string name;
  std::vector<std::string> global, local;
};

struct KernelSpec {
  Language language = Language::opencl;
  std::string source, folder;
  std::vector<std::string> options;
  std::string device;  // for OpenCL: gpu, cpu, or part of a name
  Setting constants;
  KernelEntry entry;
  std::optional<KernelEntry> reference;
  std::vector<KernelArgument> arguments;
  double tolerance = 1e-4;

  std::string workload;
  std::uint32_t digest = 0;  // of all that decides what is computed
};

}  // namespace wattune
