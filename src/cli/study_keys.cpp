#include "cli/study_keys.hpp"

#include "cli/bench_options.hpp"
#include "cli/tune_options.hpp"

namespace wattune {

Words study_options() {
  Words names = tune_option_names();
  std::ranges::move(bench_option_names(), std::back_inserter(names));
  return names;
}

}  // namespace wattune
