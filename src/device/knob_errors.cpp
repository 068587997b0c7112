#include "device/knob_errors.hpp"

#include "os/host.hpp"

namespace wattune {

bool is_read_only() { return environment("WATTUNE_READ_ONLY").value_or("0") != "0"; }

void refuse_if_read_only() {
  if (is_read_only()) throw device_error("changing a GPU is not permitted while WATTUNE_READ_ONLY is set");
}

}  // namespace wattune
