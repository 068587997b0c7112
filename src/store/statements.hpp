#pragma once

#include <SQLiteCpp/Database.h>
#include <SQLiteCpp/VariadicBind.h>
#include <sqlite3.h>

#include "base/error.hpp"

namespace wattune {

using SQLite::Statement;

// Names the store in whatever SQLite throws.
template <class Work>
auto on_store(const std::string& path, Work work) {
  try {
    return work();
  } catch (const SQLite::Exception& error) {
    const int code = error.getErrorCode();
    if (code == SQLITE_NOTADB || code == SQLITE_CORRUPT) {
      throw bad_input("{} is damaged or not a Wattune store ({}); set WATTUNE_DB to another file", path, error.what());
    }
    throw work_failed("cannot use the store {}: {}{}", path, error.what(),
                      code == SQLITE_IOERR ? "; is the disk or your quota full?" : "");
  }
}

template <class... Values>
Statement prepare(const SQLite::Database& database, const char* sql, const Values&... values) {
  Statement statement(database, sql);
  SQLite::bind(statement, values...);
  return statement;
}

}  // namespace wattune
