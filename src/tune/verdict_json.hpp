#pragma once

#include "base/json.hpp"
#include "tune/verdict.hpp"

namespace wattune {

inline void to_json(Json& json, const Estimate& estimate) { json = {estimate.value, estimate.low, estimate.high}; }
inline void from_json(const Json& json, Estimate& estimate) { estimate = {json.at(0), json.at(1), json.at(2)}; }

inline void to_json(Json& json, const Rejection& rejection) {
  json = {{"setting", rejection.setting}, {"reason", rejection.reason}, {"refuted", rejection.is_refuted}};
}
inline void from_json(const Json& json, Rejection& rejection) {
  rejection = {json.at("setting").get<Setting>(), json.at("reason"), json.at("refuted")};
}

}  // namespace wattune
