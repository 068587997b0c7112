#include "store/database.hpp"

#include <SQLiteCpp/Database.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <sqlite3.h>
#include <sys/vfs.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <filesystem>
#include <fstream>

#include "base/error.hpp"
#include "base/secrets.hpp"
#include "os/files.hpp"
#include "os/host.hpp"

namespace wattune {
namespace {

constexpr int kSchemaVersion = 1;
constexpr int kApplicationId = 0x57415454;  // "WATT"
constexpr int kBusyTimeoutMs = 120'000;

// Each `record` is the JSON that `export` writes. The other columns are there to find it.
constexpr const char* kSchema = R"(
  CREATE TABLE studies (id INTEGER PRIMARY KEY, key TEXT NOT NULL, state TEXT NOT NULL);
  CREATE INDEX studies_by_key ON studies (key);
  CREATE TABLE measurements (
    id INTEGER PRIMARY KEY, device TEXT NOT NULL, workload TEXT NOT NULL, ok INTEGER NOT NULL, taken_at TEXT NOT NULL,
    study INTEGER REFERENCES studies, role TEXT NOT NULL, digest INTEGER NOT NULL, record TEXT NOT NULL);
  CREATE INDEX measurements_by_study ON measurements (study, role) WHERE study IS NOT NULL;
  CREATE INDEX measurements_by_digest ON measurements (digest);
  CREATE TABLE bests (job TEXT NOT NULL, device TEXT NOT NULL, record TEXT NOT NULL, PRIMARY KEY (job, device));
  CREATE TABLE documents (kind TEXT NOT NULL, key TEXT NOT NULL, record TEXT NOT NULL, PRIMARY KEY (kind, key));
)";

// The write-ahead log needs shared memory, which machines that share a home folder do not have.
bool is_on_local_disk(const std::string& path) {
  constexpr std::array<unsigned long, 7> kLocal{EXT4_SUPER_MAGIC, XFS_SUPER_MAGIC,       BTRFS_SUPER_MAGIC, TMPFS_MAGIC,
                                                F2FS_SUPER_MAGIC, OVERLAYFS_SUPER_MAGIC, 0x2fc12fc1 /* ZFS */};
  struct statfs info {};
  return statfs(path.c_str(), &info) == 0 && std::count(kLocal.begin(), kLocal.end(), info.f_type) > 0;
}

bool needs_schema(SQLite::Database& database, const std::string& path) {
  SQLite::Statement header(database,
                           "SELECT user_version, application_id, (SELECT count(*) FROM sqlite_master) "
                           "FROM pragma_user_version, pragma_application_id");
  header.executeStep();
  const int version = header.getColumn(0);
  const int application = header.getColumn(1);
  if (version == 0 && application == 0 && header.getColumn(2).getInt() == 0) return true;
  if (application != kApplicationId) throw bad_input("{} is not a Wattune store; set WATTUNE_DB to another file", path);
  if (version > kSchemaVersion) {
    throw bad_input("the store {} is from a newer Wattune (version {}, and this one knows {}); upgrade Wattune", path,
                    version, kSchemaVersion);
  }
  return false;
}

void create_schema(SQLite::Database& database, const std::string& path) {
  // SQLite does not wait for this lock, which another new process may hold.
  for (int attempt = 0; is_on_local_disk(path) && attempt < 200; ++attempt) {
    if (database.tryExec("PRAGMA journal_mode = WAL") != SQLITE_BUSY) break;
    sleep_for_s(0.01);
  }
  database.exec("BEGIN IMMEDIATE");
  if (needs_schema(database, path)) {
    database.exec(kSchema);
    database.exec(fmt::format("PRAGMA application_id = {}; PRAGMA user_version = {}", kApplicationId, kSchemaVersion));
  }
  database.exec("COMMIT");
}

// The write-ahead log lives beside the store, so the folder has to be writable too.
bool can_write(const std::string& path) {
  return access(path.c_str(), W_OK) == 0 && access(std::filesystem::absolute(path).parent_path().c_str(), W_OK) == 0;
}

// Earlier versions stored command lines whole, so queries read them through the SQL function `without_secrets`.
void add_masking_function(SQLite::Database& database) {
  database.createFunction("without_secrets", 1, true, nullptr, [](sqlite3_context* call, int, sqlite3_value** values) {
    const auto* text = reinterpret_cast<const char*>(sqlite3_value_text(values[0]));
    const std::string masked = without_secrets(std::string_view(text, sqlite3_value_bytes(values[0])));
    sqlite3_result_text(call, masked.data(), static_cast<int>(masked.size()), SQLITE_TRANSIENT);
  });
}

}  // namespace

std::unique_ptr<SQLite::Database> open_to_read(const std::string& path) {
  // Without a log beside it nobody is writing, and SQLite has to be told so, or it would try to create one.
  std::string address = "file:";
  for (const char c : path) address += c == '%' || c == '?' || c == '#' ? fmt::format("%{:02X}", c) : std::string(1, c);
  if (access((path + "-wal").c_str(), F_OK) != 0) address += "?immutable=1";
  auto database = std::make_unique<SQLite::Database>(address, SQLite::OPEN_READONLY | SQLite::OPEN_URI, kBusyTimeoutMs);
  if (needs_schema(*database, path)) throw work_failed("the store {} is empty, and cannot be written", path);
  add_masking_function(*database);
  return database;
}

bool is_a_database(const std::string& path) {
  constexpr std::string_view kStart = "SQLite format 3";
  std::string start(kStart.size(), '\0');
  std::error_code ignored;
  return std::filesystem::is_regular_file(path, ignored) && std::ifstream(path).read(start.data(), std::ssize(start)) &&
         start == kStart;
}

std::string store_path() {
  if (const auto path = environment("WATTUNE_DB")) return std::filesystem::absolute(*path);
  return user_folder("XDG_DATA_HOME", ".local/share") + "/results.db";
}

std::unique_ptr<SQLite::Database> open_database(const std::string& path) {
  if (std::error_code ignored; path != kStoreInMemory && !std::filesystem::exists(path, ignored)) {
    make_folder(std::filesystem::path(path).parent_path(), 0700);
    const Descriptor created(open(path.c_str(), O_WRONLY | O_CREAT | O_CLOEXEC, 0600));
    if (!created) throw work_failed("cannot create the store {}: {}; WATTUNE_DB names another", path, last_error());
  }
  if (path != kStoreInMemory && !can_write(path)) return open_to_read(path);
  auto database = std::make_unique<SQLite::Database>(path, SQLite::OPEN_READWRITE, kBusyTimeoutMs);
  if (needs_schema(*database, path)) create_schema(*database, path);
  // With the log, a commit survives any death of this process without waiting for the disk.
  if (database->execAndGet("PRAGMA journal_mode").getString() == "wal") database->exec("PRAGMA synchronous = NORMAL");
  add_masking_function(*database);
  return database;
}

}  // namespace wattune
