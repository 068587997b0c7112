#pragma once

#include <functional>
#include <string_view>

#include "os/helper_process.hpp"

namespace wattune {

using OutputSink = std::function<void(std::string_view)>;

// A helper that takes a job's output to its destination, and sends us a copy. So a reader that has stopped reading
// holds up the job, as it should, but not us, and the output flows whatever becomes of us. The helper ends when the
// job's last process closes the stream. It also ends when the destination fails, so that the job's next write fails
// too.
class OutputCopier {
 public:
  OutputCopier(int from, int to);

  // To wait on. It is -1 once the helper has ended.
  int descriptor() const { return helper_.socket(); }
  // Shows some of what has arrived.
  void read(const OutputSink& see);

  // Waits, for a second at most, until what the job has written so far has been delivered.
  void catch_up(const OutputSink& see);

  // Once the job has ended, these show the rest of what it wrote, and wait until that has been delivered. After a
  // signal the helper is left to deliver it alone.
  void read_rest(const OutputSink& see);
  void wait_until_delivered();

 private:
  HelperProcess helper_;
  bool has_caught_up_ = false, has_seen_all_ = false, is_delivered_ = false;
};

}  // namespace wattune
