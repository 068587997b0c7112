#include "store/store.hpp"

#include <unordered_map>

#include "base/json.hpp"
#include "base/secrets.hpp"
#include "store/statements.hpp"
#include "text/digest.hpp"

namespace wattune {
namespace {

constexpr const char* kInsert =
    "INSERT INTO measurements (device, workload, ok, taken_at, digest, record, role, study) "
    "VALUES (?, ?, ?, ?, ?, ?, ?, nullif(?, 0))";

std::int64_t record_digest(const std::string& record) { return Digest().add(record).value(); }

// The mark is in the record, so that it is exported too.
std::string record_of(Measurement measurement, const std::string& role) {
  if (role == kWarmUp) measurement.counters[kWarmUp] = 1;
  return json_text(measurement);
}

void insert(Statement& statement, const Measurement& measurement, const std::string& record, const std::string& role,
            std::int64_t study) {
  statement.reset();
  SQLite::bind(statement, measurement.device, without_secrets(measurement.workload), measurement.ok() ? 1 : 0,
               measurement.taken_at, record_digest(record), record, role, study);
  statement.exec();
}

// `query` selects id, role and record after the id ?1. Reading page by page never keeps a writer waiting.
void for_each_page(Statement& query, const std::function<void(const std::string&, Measurement)>& visit) {
  std::int64_t last_id = 0;
  for (std::vector<std::pair<std::string, std::string>> page;; page.clear()) {
    query.reset();
    query.bind(1, last_id);
    while (query.executeStep()) {
      last_id = query.getColumn(0).getInt64();
      page.emplace_back(query.getColumn(1).getString(), query.getColumn(2).getString());
    }
    if (page.empty()) return;
    for (const auto& [role, record] : page) visit(role, Json::parse(record).get<Measurement>());
  }
}

// The rows that earlier versions stored with a secret, counted by how they read once it is masked.
std::unordered_map<std::string, std::size_t> count_unmasked(const SQLite::Database& database) {
  std::unordered_map<std::string, std::size_t> counts;
  Statement query(database, "SELECT record FROM measurements WHERE workload != without_secrets(workload)");
  while (query.executeStep()) ++counts[json_text(Json::parse(query.getColumn(0).getString()).get<Measurement>())];
  return counts;
}

}  // namespace

Store::Store(std::string path)
    : path_(std::move(path)), database_(on_store(path_, [&] { return open_database(path_); })) {}

Store::Store(std::string path, std::unique_ptr<SQLite::Database> database)
    : path_(std::move(path)), database_(std::move(database)) {}

std::unique_ptr<const Store> Store::to_read(const std::string& path) {
  return std::unique_ptr<const Store>(new Store(path, on_store(path, [&] { return open_to_read(path); })));
}

Store::~Store() = default;

void Store::add(const Measurement& measurement, const Study* study, const std::string& role) {
  on_store(path_, [&] {
    Statement statement(*database_, kInsert);
    insert(statement, measurement, record_of(measurement, role), role, study != nullptr ? study->id : 0);
  });
}

void Store::add_unless_there(const Measurement& measurement, const Study& study, const std::string& role) {
  const std::string record = record_of(measurement, role);
  const bool is_there = on_store(path_, [&] {
    return prepare(*database_,
                   "SELECT 1 FROM measurements INDEXED BY measurements_by_digest WHERE digest = ? AND study = ? AND "
                   "role = ? AND record = ?",
                   record_digest(record), study.id, role, record)
        .executeStep();
  });
  if (!is_there) add(measurement, &study, role);
}

void Store::for_each(const StoreFilter& filter, const MeasurementSink& visit) const {
  for_each_placed(filter, [&](const std::string&, Measurement measurement) { visit(std::move(measurement)); });
}

void Store::for_each_placed(const StoreFilter& filter, const RoleSink& visit) const {
  on_store(path_, [&] {
    auto query = prepare(*database_,
                         "SELECT id, ifnull(study || '/' || role, ''), record FROM measurements "
                         "WHERE id > ?1 AND ?2 IN ('', device) AND (?3 = '' OR without_secrets(workload) = ?3) "
                         "ORDER BY id LIMIT 1000",
                         0, filter.device, filter.workload);
    for_each_page(query, visit);
  });
}

void Store::for_newest_ok(std::size_t most, const RunFilter& wanted, const MeasurementSink& visit) const {
  on_store(path_, [&] {
    Statement query(*database_,
                    "SELECT id, device, without_secrets(workload), role, record FROM measurements WHERE id < ? AND ok "
                    "ORDER BY id DESC LIMIT 1000");
    for (std::int64_t last_id = INT64_MAX, page_start = 0; most > 0 && last_id != page_start; query.reset()) {
      query.bind(1, page_start = last_id);
      while (most > 0 && query.executeStep()) {
        const auto text = [&](int column) { return query.getColumn(column).getString(); };
        last_id = query.getColumn(0).getInt64();
        if (!wanted(text(1), text(2), text(3))) continue;
        visit(Json::parse(text(4)).get<Measurement>());
        --most;
      }
    }
  });
}

std::vector<WorkloadSummary> Store::summaries() const {
  return on_store(path_, [&] {
    Statement query(*database_,
                    "SELECT device, without_secrets(workload) AS shown, sum(runs), sum(failures), max(latest) FROM "
                    "(SELECT device, workload, count(*) AS runs, sum(NOT ok) AS failures, max(taken_at) AS latest, "
                    "min(id) AS earliest FROM measurements GROUP BY device, workload) "
                    "GROUP BY device, shown ORDER BY min(earliest)");
    std::vector<WorkloadSummary> all;
    while (query.executeStep()) all.push_back(query.getColumns<WorkloadSummary, 5>());
    return all;
  });
}

ImportCount Store::import(const std::function<void(const MeasurementSink&)>& read) {
  return on_store(path_, [&] {
    const std::int64_t last_before = database_->execAndGet("SELECT ifnull(max(id), 0) FROM measurements").getInt64();
    Statement find(*database_,
                   "SELECT id FROM measurements WHERE digest = ? AND id > ? AND id <= ? AND record = ? "
                   "ORDER BY id LIMIT 1");
    Statement add(*database_, kInsert);
    // Equal rows in one file are repeats, not duplicates: each is matched with a stored row of its own.
    std::unordered_map<std::int64_t, std::int64_t> last_matched_by_first;
    const auto next_match = [&](const std::string& record, std::int64_t after) -> std::int64_t {
      SQLite::bind(find, record_digest(record), after, last_before, record);
      const std::int64_t id = find.executeStep() ? find.getColumn(0).getInt64() : 0;
      find.reset();
      return id;
    };
    std::optional<std::unordered_map<std::string, std::size_t>> unmasked;
    const auto matches_unmasked = [&](const std::string& record) {
      if (record.find(kSecretMask) == std::string::npos) return false;
      if (!unmasked) unmasked = count_unmasked(*database_);
      const auto found = unmasked->find(record);
      if (found == unmasked->end()) return false;
      if (--found->second == 0) unmasked->erase(found);
      return true;
    };
    ImportCount count;
    read([&](const Measurement& measurement) {
      const std::string record = json_text(measurement);
      if (const std::int64_t first = next_match(record, 0)) {
        std::int64_t& last = last_matched_by_first[first];
        if (const std::int64_t match = next_match(record, last)) {
          last = match;
          ++count.already_there;
          return;
        }
      }
      if (matches_unmasked(record)) return void(++count.already_there);
      insert(add, measurement, record, "", 0);
      ++count.added;
    });
    return count;
  });
}

void Store::atomically(const std::function<void()>& work) {
  on_store(path_, [&] {
    database_->exec("BEGIN IMMEDIATE");
    try {
      work();
      database_->exec("COMMIT");
    } catch (...) {
      database_->tryExec("ROLLBACK");
      throw;
    }
  });
}

void Store::for_each_in(const Study& study, const RoleSink& visit, const std::string& role_prefix) const {
  on_store(path_, [&] {
    auto query = prepare(*database_,
                         "SELECT id, role, record FROM measurements INDEXED BY measurements_by_study "
                         "WHERE id > ?1 AND study = ?2 AND role BETWEEN ?3 AND ?3 || '~' ORDER BY id LIMIT 1000",
                         0, study.id, role_prefix);
    for_each_page(query, visit);
  });
}

}  // namespace wattune
