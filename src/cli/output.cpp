#include "cli/output.hpp"

#include <unistd.h>

#include "base/json.hpp"
#include "os/descriptor.hpp"
#include "os/output_queue.hpp"

namespace wattune {

void print(std::string_view text) {
  wait_for_queued_output();
  if (!write_all(STDOUT_FILENO, text)) throw work_failed("cannot write to standard output: {}", last_error());
}

void print_json(const Json& json) { print(json_text(json, 2) + "\n"); }

}  // namespace wattune
