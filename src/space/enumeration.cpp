#include "space/enumeration.hpp"

#include <algorithm>
#include <boost/sort/spreadsort/integer_sort.hpp>
#include <deque>

#include "space/constraint.hpp"

namespace wattune {
namespace {

constexpr std::size_t kMostSpaceParameters = 256, kMostSpaceValues = 2'000'000;
constexpr std::size_t kMostConstraints = 1000, kMostConstraintBytes = 1U << 20, kMostRulings = 1U << 24;
constexpr std::size_t kMostSettings = 10'000'000, kMostSettingValues = 200'000'000;
constexpr std::uint64_t kMostEnumerationSteps = 500'000'000;

// Binds one parameter after another, and judges each constraint as soon as all that it reads are bound.
class Enumeration {
 public:
  Enumeration(const std::vector<Parameter>& parameters, const std::vector<std::string>& constraints)
      : parameters_(parameters),
        values_(parameters.size()),
        strides_(parameters.size()),
        indices_(parameters.size()),
        most_settings_(std::min(kMostSettings, kMostSettingValues / parameters.size())) {
    std::uint64_t stride = count_combinations(parameters);
    for (std::size_t i = 0; i < parameters.size(); ++i) {
      strides_[i] = stride /= parameters[i].values.size();
      for (const Value& value : parameters[i].values) values_[i].push_back(spellings_.from_value(value));
    }
    for (const std::string& text : constraints)
      constraints_.emplace_back(text, parameters, values_, kMostRulings / constraints.size());
    plan();
  }

  std::vector<std::uint64_t> run() {
    Constraint* failing = nullptr;
    if (passes(stages_[0], failing)) descend(1, 0, failing);
    boost::sort::spreadsort::integer_sort(allowed_.begin(), allowed_.end());
    return std::move(allowed_);
  }

 private:
  struct Stage {
    std::size_t parameter = 0;
    std::vector<Constraint*> constraints;
  };

  // The constraint that needs the fewest further combinations comes next. The first stage binds nothing, and a
  // parameter with one value needs no stage.
  void plan() {
    std::vector<bool> bound;
    for (const Parameter& parameter : parameters_) bound.push_back(parameter.values.size() == 1);
    const auto bind = [&](std::size_t parameter) {
      if (!bound[parameter]) stages_.push_back({parameter});
      bound[parameter] = true;
    };
    const auto further_combinations = [&](const Constraint* constraint) {
      std::uint64_t count = 1;
      for (const std::size_t read : constraint->reads()) count *= bound[read] ? 1 : values_[read].size();
      return count;
    };
    std::vector<Constraint*> waiting;
    for (Constraint& constraint : constraints_) waiting.push_back(&constraint);
    while (!waiting.empty()) {
      const auto next = std::ranges::min_element(waiting, {}, further_combinations);
      for (const std::size_t read : (*next)->reads()) bind(read);
      stages_.back().constraints.push_back(*next);
      waiting.erase(next);
    }
    for (std::size_t i = 0; i < parameters_.size(); ++i) bind(i);
  }

  // A failure is only noted, since another constraint may yet rule out every setting that it concerns.
  bool passes(const Stage& stage, Constraint*& failing) {
    for (Constraint* constraint : stage.constraints) {
      const Constraint::Ruling ruling = constraint->judge(indices_, steps_);
      if (steps_ > kMostEnumerationSteps) {
        throw bad_input("finding the allowed settings takes more than the limit of {} steps; give fewer values",
                        kMostEnumerationSteps);
      }
      if (ruling == Constraint::Ruling::forbids) return false;
      if (ruling == Constraint::Ruling::fails && failing == nullptr) failing = constraint;
    }
    return true;
  }

  void keep(std::uint64_t number, Constraint* failing) {
    if (failing != nullptr) throw failing->failure(indices_, parameters_);
    if (allowed_.size() == most_settings_) {
      throw bad_input("the space has more than the limit of {} settings; give fewer values or more constraints",
                      most_settings_);
    }
    allowed_.push_back(number);
  }

  void descend(std::size_t depth, std::uint64_t number, Constraint* failing_above) {
    if (depth == stages_.size()) return keep(number, failing_above);
    const Stage& stage = stages_[depth];
    const std::size_t count = values_[stage.parameter].size();
    steps_ += count;
    for (std::uint32_t index = 0; index < count; ++index) {
      indices_[stage.parameter] = index;
      Constraint* failing = failing_above;
      if (passes(stage, failing)) descend(depth + 1, number + index * strides_[stage.parameter], failing);
    }
  }

  const std::vector<Parameter>& parameters_;
  python::Heap spellings_;
  std::vector<std::vector<python::Object>> values_;
  std::deque<Constraint> constraints_;
  std::vector<Stage> stages_ = std::vector<Stage>(1);
  std::vector<std::uint64_t> strides_, allowed_;
  std::vector<std::uint32_t> indices_;
  std::size_t most_settings_;
  std::uint64_t steps_ = 0;
};

}  // namespace

void check_parameter_totals(const std::vector<Parameter>& parameters) {
  std::size_t values = 0;
  for (const Parameter& parameter : parameters) values += parameter.values.size();
  if (parameters.size() > kMostSpaceParameters || values > kMostSpaceValues) {
    throw bad_input("the parameters are past the limit of {} in number or {} values in all", kMostSpaceParameters,
                    kMostSpaceValues);
  }
}

std::uint64_t count_combinations(const std::vector<Parameter>& parameters) {
  std::uint64_t count = 1;
  for (const Parameter& parameter : parameters) {
    if (__builtin_mul_overflow(count, parameter.values.size(), &count)) {
      throw bad_input("the parameters have more than the limit of 2**64 - 1 combinations");
    }
  }
  return count;
}

std::vector<std::uint64_t> allowed_combinations(const std::vector<Parameter>& parameters,
                                                const std::vector<std::string>& constraints) {
  if (parameters.empty()) throw bad_input("a space needs at least one parameter");
  check_parameter_totals(parameters);
  std::size_t bytes = 0;
  for (const std::string& text : constraints) bytes += text.size();
  if (constraints.size() > kMostConstraints || bytes > kMostConstraintBytes) {
    throw bad_input("the constraints are past the limit of {} in number or 1 MiB in all", kMostConstraints);
  }
  return Enumeration(parameters, constraints).run();
}

}  // namespace wattune
