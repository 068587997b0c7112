#include "cli/output.hpp"

#include <unistd.h>

#include "base/json.hpp"
#include "os/descriptor.hpp"

namespace wattune {

void print(std::string_view text) {
  if (!write_all(STDOUT_FILENO, text)) throw work_failed("cannot write to standard output: {}", last_error());
}

void print_json(const Json& json) { print(json_text(json, 2) + "\n"); }

}  // namespace wattune
