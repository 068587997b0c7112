#pragma once

#include "base/names.hpp"

namespace wattune {

// The kinds of reason for which a job is not tuned. Prometheus gets these, since they are few.
enum class Hindrance {
  none,
  opted_out,
  not_asked,
  bad_setting,
  measuring_only,
  shared,
  held_by_another,
  no_permission,
  no_control,
  failure,
  latency
};
inline constexpr Names<Hindrance, 11> kHindranceNames{
    "a hindrance",
    {"none", "opted_out", "not_asked", "bad_setting", "measuring_only", "shared", "held_by_another", "no_permission",
     "no_control", "failure", "latency"}};

struct WhyUntuned {
  Hindrance kind = Hindrance::none;
  std::string text;
};

WhyUntuned why_untuned_after(const std::exception& error);

}  // namespace wattune
