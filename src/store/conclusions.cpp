// What the store keeps beside measurements: studies, best settings and documents.
#include "base/json.hpp"
#include "base/log.hpp"
#include "os/host.hpp"
#include "store/statements.hpp"
#include "store/store.hpp"

namespace wattune {

Study Store::begin_study(const std::string& key, const std::string& state) {
  return on_store(path_, [&] {
    prepare(*database_, "INSERT INTO studies (key, state) VALUES (?, ?)", key, state).exec();
    return Study{database_->getLastInsertRowid(), state};
  });
}

std::optional<Study> Store::latest_study(const std::string& key) const {
  return on_store(path_, [&] {
    auto query = prepare(*database_, "SELECT id, state FROM studies WHERE key = ? ORDER BY id DESC LIMIT 1", key);
    return query.executeStep() ? std::optional(query.getColumns<Study, 2>()) : std::nullopt;
  });
}

Study Store::open_study(const std::string& key, bool resume) {
  if (const auto earlier = resume ? latest_study(key) : std::nullopt) return *earlier;
  if (resume) note("There is nothing to resume with this job, source and options, so it starts afresh.");
  return begin_study(key, random_token().substr(0, 12));
}

void Store::save_best(const Best& best) {
  on_store(path_, [&] {
    prepare(*database_,
            "INSERT INTO bests VALUES (?, ?, ?) ON CONFLICT DO UPDATE SET record = excluded.record "
            "WHERE json_extract(excluded.record, '$.tuned_at') >= json_extract(record, '$.tuned_at')",
            best.job.text(), best.visible_device, json_text(best))
        .exec();
  });
}

std::vector<Best> Store::bests(const std::optional<JobKey>& job) const {
  return on_store(path_, [&] {
    auto query = prepare(*database_, "SELECT record FROM bests WHERE ? IN ('', job) ORDER BY job, device",
                         job ? job->text() : std::string());
    std::vector<Best> all;
    while (query.executeStep()) all.push_back(Json::parse(query.getColumn(0).getString()).get<Best>());
    return all;
  });
}

void Store::forget(const Best& best) {
  on_store(path_, [&] { prepare(*database_, "DELETE FROM bests WHERE record = ?", json_text(best)).exec(); });
}

void Store::save(const Document& document) {
  on_store(path_, [&] {
    prepare(*database_, "REPLACE INTO documents VALUES (?, ?, ?)", document.kind, document.key, document.record).exec();
  });
}

std::vector<Document> Store::documents(const std::string& kind) const {
  return on_store(path_, [&] {
    auto query =
        prepare(*database_, "SELECT kind, key, record FROM documents WHERE ? IN ('', kind) ORDER BY rowid", kind);
    std::vector<Document> all;
    while (query.executeStep()) all.push_back(query.getColumns<Document, 3>());
    return all;
  });
}

}  // namespace wattune
