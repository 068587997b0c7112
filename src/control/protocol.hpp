// What Wattune and its guardian say to each other. An administrator installs the guardian once, and users upgrade their
// own Wattune, so the protocol has a version of its own. New requests and new optional fields keep it; it changes only
// when an older guardian could no longer serve.
#pragma once

#include <map>
#include <nlohmann/json_fwd.hpp>
#include <string>
#include <vector>

#include "device/controls.hpp"

namespace wattune {

inline constexpr std::string_view kGuardianName = "wattune-guardian";

// The guardian prints this, and then the name of its socket.
inline constexpr std::string_view kGuardianGreeting = "wattune-guardian speaks protocol 2 on ";

// With this argument and a UUID the program is no guardian, but keeps that GPU busy until its input ends.
inline constexpr std::string_view kKeepBusyArgument = "--keep-busy";

// What the search for an administrator's clock lock is waiting for.
enum class SurveyNeed { nothing, rest, load };

// The guardian's answer to every request about a GPU.
struct HoldStatus {
  SurveyNeed survey_needs = SurveyNeed::nothing;
  Setting applied;  // the knobs that are in force
  Setting locks;    // the ceilings of the clock locks that were found
  Setting ceiling;  // those, and every other limit that someone else has set
  std::map<std::string, Availability> knobs;
  std::vector<std::string> notices;  // for the user, each given once
  double clock_delay_s = 0;          // the longest that a new clock has been seen to take, if any
};

void to_json(nlohmann::ordered_json& json, const HoldStatus& status);
void from_json(const nlohmann::ordered_json& json, HoldStatus& status);

}  // namespace wattune
