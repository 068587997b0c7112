#include "rerun/cluster/board_studies.hpp"

namespace wattune {

BoardStudies::BoardStudies(Store& store, std::string tuning) : store_(store), tuning_(std::move(tuning)) {
  if (const auto listed = store_.latest_study(tuning_)) parse_json(listed->state).get_to(boards_);
}

void BoardStudies::add(const Json& line) {
  const std::string board = line.at("board");
  store_.atomically([&] {
    if (boards_.insert(board).second) {
      store_.begin_study(tuning_, json_text(boards_));
      store_.begin_study(tuning_ + board, line.at("state"));
    }
    store_.add_unless_there(line.at("run"), store_.latest_study(tuning_ + board).value(), line.at("role"));
  });
}

std::vector<Json> BoardStudies::lines() const {
  std::vector<Json> all;
  for (const std::string& board : boards_) {
    const Study study = store_.latest_study(tuning_ + board).value();
    const std::size_t first = all.size();
    store_.for_each_in(study, [&](const std::string& role, const Measurement& run) {
      all.push_back({{"board", board}, {"role", role}, {"run", run}});
    });
    all.at(first)["state"] = study.state;
  }
  return all;
}

}  // namespace wattune
