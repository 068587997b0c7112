#include "live/record/lesson_store.hpp"

#include "base/error.hpp"
#include "base/json.hpp"
#include "base/secrets.hpp"

namespace wattune {
namespace {

template <class AnyLesson, class Visit>
void visit_lesson(AnyLesson& lesson, Visit visit) {
  visit("power_w", lesson.signature.power_w);
  visit("memory_utilization", lesson.signature.memory);
  visit("default_mhz", lesson.default_mhz);
  visit("gpus", lesson.gpus);
  visit("rate", lesson.rate);
  visit("challenge", lesson.challenge.mean);
  visit("challenge_deviation", lesson.challenge.deviation);
  visit("core_mhz", lesson.mhz);
  visit("loss", lesson.loss.mean);
  visit("loss_deviation", lesson.loss.deviation);
}

constexpr const char* kStepsCounter = "steps";

// A counter's number is written as text, since not every reader of JSON keeps 64 bits.
Json json_of(const Lesson& lesson) {
  const bool is_steps = lesson.source.kind == Source::Kind::steps;
  Json json{{"counter", is_steps ? kStepsCounter : std::to_string(lesson.source.number)}};
  visit_lesson(lesson, [&](const char* name, const auto& value) { json[name] = value; });
  return json;
}

Lesson lesson_in(const Json& json) {
  Lesson lesson;
  visit_lesson(lesson, [&](const char* name, auto& value) { json.at(name).get_to(value); });
  const std::string counter = json.at("counter");
  if (counter != kStepsCounter) lesson.source = {Source::Kind::counter, std::stoul(counter)};
  if (std::min({lesson.rate, lesson.challenge.deviation, lesson.loss.deviation}) <= 0 ||
      std::abs(lesson.loss.mean) >= 1)
    throw bad_input("a stored lesson has a figure that cannot be");
  return lesson;
}

}  // namespace

std::vector<Lesson> stored_lessons(const Store& store, const std::string& workload) try {
  std::vector<Lesson> lessons;
  const std::string key = without_secrets(workload);
  for (const Document& document : store.documents(Document::kLessons)) {
    if (document.key != key) continue;
    for (const Json& json : parse_json(document.record)) lessons.push_back(lesson_in(json));
  }
  return lessons;
} catch (const std::exception&) {
  return {};
}

void store_lessons(Store& store, const std::string& workload, const std::vector<Lesson>& lessons) {
  Json record = Json::array();
  for (const Lesson& lesson : lessons) record.push_back(json_of(lesson));
  if (!lessons.empty()) store.save(Document{Document::kLessons, without_secrets(workload), json_text(record)});
}

}  // namespace wattune
