#pragma once

#include <cstdint>
#include <span>

#include "space/parameter.hpp"

namespace wattune {

// The settings of some parameters that are allowed, each held as indices into the parameters' values.
class Space {
 public:
  // Every combination that meets the constraints, which are Python expressions. Throws bad_input past the limits.
  static Space constrained(std::vector<Parameter> parameters, const std::vector<std::string>& constraints,
                           const Setting& constants = {});

  // A space of exactly these settings, in this order. They all name the same parameters, whose values come out sorted.
  static Space listing(const std::vector<Setting>& settings);

  const std::vector<Parameter>& parameters() const { return parameters_; }
  std::size_t size() const { return parameters_.empty() ? 0 : indices_.size() / parameters_.size(); }
  std::span<const std::uint32_t> indices(std::size_t point) const {
    return {indices_.data() + point * parameters_.size(), parameters_.size()};
  }
  Setting at(std::size_t point) const;

  // With any knob that it lacks at its highest, and any parameter that has only one value.
  Setting completed(Setting setting) const;

 private:
  std::vector<Parameter> parameters_;
  std::vector<std::uint32_t> indices_;
};

}  // namespace wattune
