// Drives the stand-in GPUs.
//   set GPU NAME=VALUE...          features, faults and knobs
//   show GPU                       all of them, as JSON
//   draw GPU SECONDS:WATTS...      a known load
//   work GPU SECONDS CORE_SHARE    a job that follows the knobs, and prints its own time. CORE_SHARE is how much of
//                                  its time at the top clock the cores need; the memory needs all of it.
//   train GPU STEPS SECONDS CORE_SHARE [LABEL]   such a job as each of many steps, so that it follows knobs that
//                                  change. With a label, it prints that and the step's number after each.
//   serve GPU SECONDS              works for that long, whatever the knobs, and so does less at a lower clock
#include <algorithm>
#include <cmath>
#include <cstdio>

#include "machine.hpp"

using namespace stand_in;

namespace {

void run_job(Board& gpu, int steps, double step_s, double core_share, const std::string& label = "") {
  gpu["runs"] += 1;
  double seconds = 0;
  for (int step = 0; step < steps; ++step) {
    seconds += work(gpu, step_s, core_share);
    if (!label.empty()) std::printf("%s%d\n", label.c_str(), step + 1), std::fflush(stdout);
  }
  std::printf("done in %.6f seconds\n", seconds);
}

}  // namespace

int main(int argc, char** argv) {
  const std::vector<std::string> words(argv + 1, argv + argc);
  Board& gpu = board(std::stoi(words.at(1)));
  if (words[0] == "show") std::puts(gpu.json().c_str());
  if (words[0] == "work") run_job(gpu, 1, std::stod(words.at(2)), std::stod(words.at(3)));
  if (words[0] == "serve") {
    gpu["memory_share"] = 1.0 * gpu.core_mhz() / kTopMhz;
    gpu.draw({{std::stod(words.at(2)), working_watts(gpu.core_mhz(), gpu.mem_mhz())}});
  }
  if (words[0] == "train")
    run_job(gpu, std::stoi(words.at(2)), std::stod(words.at(3)), std::stod(words.at(4)),
            words.size() > 5 ? words[5] : "");
  std::vector<Board::Phase> phases;
  for (std::size_t i = 2; i < words.size(); ++i) {
    const std::size_t mark = words[i].find_first_of("=:");
    const std::string before = words[i].substr(0, mark);
    if (words[0] == "set") gpu[before] = std::stod(words[i].substr(mark + 1));
    if (words[0] == "draw") phases.push_back({std::stod(before), std::stod(words[i].substr(mark + 1))});
  }
  if (!phases.empty()) gpu.draw(phases);
}
