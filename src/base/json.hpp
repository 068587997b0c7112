#pragma once

#include <nlohmann/json.hpp>
#include <optional>
#include <string>
#include <string_view>

#include "base/best.hpp"
#include "base/measurement.hpp"
#include "base/power_profile.hpp"

namespace wattune {

using Json = nlohmann::ordered_json;

// Bytes that are not UTF-8, as a command line may hold, become U+FFFD.
std::string json_text(const Json& json, int indent = -1);

// The name as a JSON string, or null if it is empty.
inline Json name_json(const std::string& name) { return name.empty() ? Json() : Json(name); }

// Throws bad_input on a syntax error or on absurd nesting.
Json parse_json(std::string_view text);

// A parser callback that refuses nesting past the stated limit.
bool check_json_depth(int depth);

void to_json(Json& json, const WorkSignature& signature);
void from_json(const Json& json, WorkSignature& signature);
void to_json(Json& json, const GpuReading& gpu);
void from_json(const Json& json, GpuReading& gpu);
void to_json(Json& json, const Measurement& measurement);
void from_json(const Json& json, Measurement& measurement);
void to_json(Json& json, const Goal& goal);
void from_json(const Json& json, Goal& goal);
void to_json(Json& json, const Best& best);
void from_json(const Json& json, Best& best);
void to_json(Json& json, const SensorTiming& timing);
void from_json(const Json& json, SensorTiming& timing);
void to_json(Json& json, const PowerProfile& profile);
void from_json(const Json& json, PowerProfile& profile);

// Leaves `value` alone when the field is absent or null.
template <class T>
void read_field(const Json& object, const char* name, T& value) {
  const auto found = object.find(name);
  if (found != object.end() && !found->is_null()) value = found->template get<T>();
}

}  // namespace wattune

template <class T>
struct nlohmann::adl_serializer<std::optional<T>> {
  static void to_json(wattune::Json& json, const std::optional<T>& value) {
    json = value ? wattune::Json(*value) : wattune::Json();
  }
  static void from_json(const wattune::Json& json, std::optional<T>& value) {
    value = json.is_null() ? std::nullopt : std::optional<T>(json.get<T>());
  }
};

template <>
struct nlohmann::adl_serializer<wattune::Value> {
  static void to_json(wattune::Json& json, const wattune::Value& value);
  static void from_json(const wattune::Json& json, wattune::Value& value);
};
