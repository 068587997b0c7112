#include "control/protocol.hpp"

#include "base/json.hpp"

namespace wattune {
namespace {

constexpr Names<SurveyNeed, 3> kSurveyNeedNames{"a need", {"nothing", "rest", "load"}};

}  // namespace

void to_json(Json& json, const HoldStatus& status) {
  json = {{"survey_needs", kSurveyNeedNames.of(status.survey_needs)},
          {"applied", status.applied},
          {"locks", status.locks},
          {"ceiling", status.ceiling},
          {"knobs", Json::object()},
          {"notices", status.notices},
          {"clock_delay_s", status.clock_delay_s}};
  for (const auto& [knob, availability] : status.knobs) json["knobs"][knob] = kAvailabilityNames.of(availability);
}

void from_json(const Json& json, HoldStatus& status) {
  status = {kSurveyNeedNames.parse(json.at("survey_needs").get<std::string>()), json.at("applied").get<Setting>(),
            json.at("locks").get<Setting>(), json.at("ceiling").get<Setting>()};
  for (const auto& [knob, name] : json.at("knobs").items())
    status.knobs[knob] = kAvailabilityNames.parse(name.get<std::string>());
  read_field(json, "notices", status.notices);
  read_field(json, "clock_delay_s", status.clock_delay_s);
}

}  // namespace wattune
