// What the store keeps beside measurements: studies, best settings and documents.
#include "base/json.hpp"
#include "base/log.hpp"
#include "base/secrets.hpp"
#include "os/host.hpp"
#include "store/statements.hpp"
#include "store/store.hpp"

namespace wattune {
namespace {

struct BestRow {
  std::string job;
  Best best;
};

// Earlier versions filed a job under its whole command, so one job may have a row for each key that it was tuned with.
std::vector<BestRow> best_rows(const SQLite::Database& database, const std::optional<JobKey>& job) {
  const std::string wanted = job ? job->text() : std::string();
  auto query = prepare(database, "SELECT job, record FROM bests WHERE ? IN ('', job)",
                       wanted.find(kSecretMask) == std::string::npos ? wanted : std::string());
  std::vector<BestRow> rows;
  while (query.executeStep()) {
    BestRow row{query.getColumn(0).getString(), Json::parse(query.getColumn(1).getString()).get<Best>()};
    if (!job || row.job == wanted || row.best.job.text() == wanted) rows.push_back(std::move(row));
  }
  return rows;
}

bool is_replaced_by(const Best& one, const Best& other) {
  return one.visible_device == other.visible_device && one.tuned_at <= other.tuned_at;
}

void remove_row(const SQLite::Database& database, const BestRow& row) {
  prepare(database, "DELETE FROM bests WHERE job = ? AND device = ?", row.job, row.best.visible_device).exec();
}

// A record names its workload, and its key may quote that.
Document masked_document(Document document) {
  Json record = parse_json(document.record);
  if (!record.is_object() || !record.value("workload", Json()).is_string()) return document;
  const std::string whole = json_text(record["workload"]);
  record["workload"] = without_secrets(record["workload"].get<std::string>());
  const std::string masked = json_text(record["workload"]);
  if (masked == whole) return document;
  if (const std::size_t at = document.key.find(whole); at != std::string::npos)
    document.key.replace(at, whole.size(), masked);
  document.record = json_text(record);
  return document;
}

}  // namespace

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
    for (const BestRow& row : best_rows(*database_, best.job)) {
      if (row.job != best.job.text() && is_replaced_by(row.best, best)) remove_row(*database_, row);
    }
  });
}

std::vector<Best> Store::bests(const std::optional<JobKey>& job) const {
  return on_store(path_, [&] {
    std::map<std::pair<std::string, std::string>, Best> newest;
    for (const BestRow& row : best_rows(*database_, job)) {
      Best& kept = newest.try_emplace({row.best.job.text(), row.best.visible_device}, row.best).first->second;
      if (is_replaced_by(kept, row.best)) kept = row.best;
    }
    std::vector<Best> all;
    for (auto& [key, best] : newest) all.push_back(std::move(best));
    return all;
  });
}

void Store::forget(const Best& best) {
  on_store(path_, [&] {
    for (const BestRow& row : best_rows(*database_, best.job)) {
      if (is_replaced_by(row.best, best)) remove_row(*database_, row);
    }
  });
}

void Store::save(const Document& document) {
  on_store(path_, [&] {
    const auto [kind, key, record] = masked_document(document);
    prepare(*database_, "REPLACE INTO documents VALUES (?, ?, ?)", kind, key, record).exec();
  });
}

std::vector<Document> Store::documents(const std::string& kind) const {
  return on_store(path_, [&] {
    auto query =
        prepare(*database_, "SELECT kind, key, record FROM documents WHERE ? IN ('', kind) ORDER BY rowid", kind);
    std::vector<Document> all;
    // A document whose key has been masked may be there under both keys.
    std::map<std::pair<std::string, std::string>, std::size_t> positions;
    while (query.executeStep()) {
      Document document = masked_document(query.getColumns<Document, 3>());
      const auto [position, is_new] = positions.try_emplace({document.kind, document.key}, all.size());
      (is_new ? all.emplace_back() : all[position->second]) = std::move(document);
    }
    return all;
  });
}

void Store::for_each_job(const std::function<void(WatchRecord)>& visit) const {
  on_store(path_, [&] {
    auto query =
        prepare(*database_, "SELECT json_remove(record, '$.timeline') FROM documents WHERE kind = ? ORDER BY rowid",
                Document::kWatch);
    while (query.executeStep()) visit(parse_json(query.getColumn(0).getText()).get<WatchRecord>());
  });
}

std::vector<TimelinePoint> Store::timeline_of(const std::string& id) const {
  return on_store(path_, [&] {
    auto query = prepare(*database_, "SELECT record FROM documents WHERE kind = ? AND key = ?", Document::kWatch, id);
    return query.executeStep() ? parse_json(query.getColumn(0).getText()).get<WatchRecord>().timeline
                               : std::vector<TimelinePoint>{};
  });
}

}  // namespace wattune
