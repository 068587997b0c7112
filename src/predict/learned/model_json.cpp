#include <algorithm>
#include <cmath>

#include "base/error.hpp"
#include "base/json.hpp"
#include "predict/learned/predictor.hpp"

namespace wattune {
namespace {

using namespace learned;

constexpr Names<Role, 14> kRoleNames{"a role",
                                     {"power", "dram", "l2", "shared", "issue", "fp64", "fp32", "fp16", "tensor",
                                      "occupancy", "sm", "gpu_util", "mem_util", "unknown"}};

void require(bool sound, std::string_view field) {
  if (!sound) throw bad_input("the model is damaged: its \"{}\" is not valid; fit it again", field);
}

double number(const Json& object, const char* field, double low, double high) {
  const double value = object.at(field).get<double>();
  require(value >= low && value <= high, field);
  return value;
}

template <class Number = double>
std::vector<Number> numbers(const Json& object, const char* field, std::size_t size, double low = -kLargestLogRatio,
                            double high = kLargestLogRatio) {
  const auto values = object.at(field).get<std::vector<double>>();
  require(values.size() == size && std::ranges::all_of(values, [&](double v) { return v >= low && v <= high; }), field);
  return {values.begin(), values.end()};
}

const Json& list(const Json& object, const char* field) {
  require(object.at(field).is_array() && !object.at(field).empty(), field);
  return object.at(field);
}

Json blend_json(const Blend& blend) { return {{"weights", blend.weights}, {"half_widths", blend.half_widths}}; }

Blend read_blend(const Json& json, Panel panel, std::size_t settings) {
  return {numbers(json, "weights", experts_of(panel).size(), 0, 1), numbers(json, "half_widths", settings, 0)};
}

TrainingSet read_training_set(const Json& json) {
  TrainingSet set{json.at("default_setting").get<Setting>(), list(json, "settings").get<std::vector<Setting>>()};
  require(std::ranges::count(set.settings, set.default_setting) == 1, "default_setting");
  set.busy_dram = number(json, "busy_dram", 0.1, 10);
  for (const Json& input : list(json, "inputs")) {
    constexpr double kLargest = 1e100;
    const double low = number(input, "low", -kLargest, kLargest), high = number(input, "high", low, kLargest);
    set.inputs.push_back({kRoleNames.parse(input.at("role").get<std::string>()),
                          input.at("counters").get<std::vector<std::string>>(), input.at("per_second").get<bool>(), low,
                          number(input, "typical", -kLargest, kLargest), high});
  }
  for (const Json& example : list(json, "examples")) {
    const auto curve = [&](const char* field) { return numbers(example, field, set.settings.size()); };
    const Profile profile{numbers(example, "features", set.inputs.size()), curve("roofline"), curve("analytical"),
                          curve("capped_power")};
    set.examples.push_back({profile, curve("time"), curve("power")});
  }
  return set;
}

Predictor read_predictor(const Json& json) {
  Predictor predictor{.set = read_training_set(json), .uses_analytical = json.at("uses_analytical").get<bool>()};
  predictor.time = read_blend(json.at("time"), predictor.time_panel(), predictor.set.settings.size());
  predictor.power = read_blend(json.at("power"), Panel::power, predictor.set.settings.size());
  for (const Json& tree : json.contains("power_trees") ? list(json, "power_trees") : Json::array()) {
    const std::size_t nodes = tree.at("value").size();
    const auto indices = [&](const char* field) { return numbers<int>(tree, field, nodes, -1, 1e6); };
    predictor.power_trees.trees.push_back(
        {indices("left"), indices("right"), indices("feature"), numbers<float>(tree, "value", nodes, -1e6, 1e6)});
  }
  require(predictor.power_trees.well_formed(predictor.tree_features()), "power_trees");
  return predictor;
}

std::optional<Validation> read_validation(const Json& json) {
  if (json.is_null()) return std::nullopt;
  const auto count = [&](const char* field) { return static_cast<std::size_t>(number(json, field, 2, 1e9)); };
  return Validation{count("workloads"),
                    count("folds"),
                    number(json, "time_error", 0, 1e100),
                    number(json, "power_error", 0, 1e100),
                    number(json, "time_coverage", 0, 1),
                    number(json, "power_coverage", 0, 1)};
}

}  // namespace

Json LearnedModel::to_json() const {
  const auto& [predictor, validation] = *parts_;
  Json json{{"default_setting", predictor.set.default_setting},
            {"settings", predictor.set.settings},
            {"validation", nullptr},
            {"uses_analytical", predictor.uses_analytical},
            {"busy_dram", predictor.set.busy_dram},
            {"time", blend_json(predictor.time)},
            {"power", blend_json(predictor.power)}};
  if (validation) {
    json["validation"] = {{"workloads", validation->workloads},         {"folds", validation->folds},
                          {"time_error", validation->time_error},       {"power_error", validation->power_error},
                          {"time_coverage", validation->time_coverage}, {"power_coverage", validation->power_coverage}};
  }
  for (const Input& input : predictor.set.inputs) {
    json["inputs"].push_back({{"role", kRoleNames.of(input.role)},
                              {"counters", input.counters},
                              {"per_second", input.per_second},
                              {"low", input.low},
                              {"typical", input.typical},
                              {"high", input.high}});
  }
  for (const Example& example : predictor.set.examples) {
    json["examples"].push_back({{"features", example.profile.features},
                                {"roofline", example.profile.roofline},
                                {"analytical", example.profile.analytical},
                                {"capped_power", example.profile.capped_power},
                                {"time", example.time},
                                {"power", example.power}});
  }
  return json;
}

LearnedModel LearnedModel::from_json(const Json& json) {
  try {
    return LearnedModel(std::make_shared<Parts>(Parts{read_predictor(json), read_validation(json.at("validation"))}));
  } catch (const Json::exception& error) {
    throw bad_input("the model is damaged: {}; fit it again", error.what());
  }
}

}  // namespace wattune
