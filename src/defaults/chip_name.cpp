#include "defaults/chip_name.hpp"

#include <re2/re2.h>

#include "base/text.hpp"

namespace wattune {

std::string chip_name(std::string_view device) {
  // A version has a dot between digits. It stands in brackets, perhaps after the name of what it is the version of.
  static const RE2 kVersionInBrackets(R"((?i)(\(|[,/] ?)(?:[a-z]+ ){0,2}v?\d+\.\d[^,/()]*([,/)]))");
  static const RE2 kVersionAtEnd(R"((?i)[ ,-]+(?:driver|mesa|llvm|drm|version)(?: version)?:? v?\d+(?:\.\d+)+\S*)");
  static const RE2 kLeftovers(R"( ?\([ ,/]*\)|[ ,/]+(\)))"), kOpening(R"(\([ ,/]+)"),
      kRepeatedCommas(R"([,/][ ,/]*[,/] ?)");
  std::string name(trim(device));
  // Neighbouring versions share a separator, so one pass takes only every other one.
  while (RE2::GlobalReplace(&name, kVersionInBrackets, R"(\1\2)") > 0) {
  }
  RE2::GlobalReplace(&name, kVersionAtEnd, "");
  if (name == trim(device)) return name;
  RE2::GlobalReplace(&name, kLeftovers, R"(\1)");
  RE2::GlobalReplace(&name, kOpening, "(");
  RE2::GlobalReplace(&name, kRepeatedCommas, ", ");
  return name;
}

}  // namespace wattune
