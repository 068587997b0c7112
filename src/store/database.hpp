#pragma once

#include <memory>
#include <string>

namespace SQLite {
class Database;
}

namespace wattune {

inline constexpr const char* kStoreInMemory = ":memory:";

// WATTUNE_DB, or results.db in the user's data folder.
std::string store_path();

// Creates the store, private to this user, if it is new. Refuses, untouched, any file that is not a store of a
// version that we know.
std::unique_ptr<SQLite::Database> open_database(const std::string& path);

std::unique_ptr<SQLite::Database> open_to_read(const std::string& path);
bool is_a_database(const std::string& path);

}  // namespace wattune
