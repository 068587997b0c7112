#include "fuzzing.hpp"
#include "os/process_owner.hpp"

using namespace wattune;

// Whatever a group is called, only digits come out as a Slurm job, and only a UID as a pod.
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* bytes, std::size_t size) {
  return refused_or_done(bytes, size, [](const std::string& text) {
    require(slurm_job_in(text).find_first_not_of("0123456789") == std::string::npos);
    require(pod_uid_in(text).find_first_not_of("0123456789abcdef-") == std::string::npos);
  });
}
