#include "machine.hpp"

#include <dlfcn.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <cmath>
#include <cstdlib>
#include <thread>

namespace stand_in {
namespace {

Board* map_boards() {
  Dl_info self{};
  dladdr(reinterpret_cast<void*>(&map_boards), &self);
  const std::string own_path = self.dli_fname;
  const char* chosen = std::getenv("STAND_IN_DIR");
  const std::string folder = chosen != nullptr ? chosen : own_path.substr(0, own_path.rfind('/'));
  const int file = open((folder + "/gpus").c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0666);
  if (file < 0 || (lseek(file, 0, SEEK_END) == 0 && ftruncate(file, kMostGpus * sizeof(Board)) != 0)) std::abort();
  void* memory = mmap(nullptr, kMostGpus * sizeof(Board), PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
  close(file);
  return static_cast<Board*>(memory);
}

unsigned lowest_of(std::initializer_list<double> limits) {
  double lowest = INFINITY;
  for (const double limit : limits) lowest = limit > 0 ? std::min(lowest, limit) : lowest;
  return static_cast<unsigned>(lowest);
}

}  // namespace

double now_s() { return std::chrono::duration<double>(std::chrono::steady_clock::now().time_since_epoch()).count(); }

Board& board(unsigned index) {
  static Board* const boards = map_boards();
  return boards[index];
}

std::atomic<double>& Board::operator[](std::string_view name) {
  for (unsigned i = 0; i < field_count_; ++i) {
    if (name == fields_[i].name.data()) return fields_[i].value;
  }
  // The tests' set-up names every field before any process can race for one.
  Field& added = fields_.at(field_count_);
  name.copy(added.name.data(), added.name.size() - 1);
  ++field_count_;
  return added.value;
}

std::string Board::json() {
  std::string text;
  for (unsigned i = 0; i < field_count_; ++i) {
    text += (i == 0 ? "{\"" : ",\"") + std::string(fields_[i].name.data()) + "\":" + std::to_string(fields_[i].value);
  }
  return text + "}";
}

void Board::draw(const std::vector<Phase>& phases) {
  (*this)["worker"] = getpid();
  double t_s = now_s();
  // A job that was killed leaves its future behind.
  while (step_count_ > 0 && steps_[step_count_ - 1].t_s > t_s) --step_count_;
  const auto add_step = [&](double watts) {
    steps_.at(step_count_) = {t_s, watts, joules_until(t_s)};
    ++step_count_;
  };
  for (const Phase& phase : phases) {
    add_step(phase.watts);
    t_s += phase.seconds;
  }
  add_step(kIdleW);
  std::this_thread::sleep_for(std::chrono::duration<double>(t_s - now_s()));
}

const Board::Step* Board::step_before(double t_s) const {
  const auto* after = std::partition_point(steps_.begin(), steps_.begin() + step_count_,
                                           [&](const Step& step) { return step.t_s <= t_s; });
  return after == steps_.begin() ? nullptr : after - 1;
}

double Board::joules_until(double t_s) const {
  const Step* step = step_before(t_s);
  return step != nullptr ? step->joules + step->watts * (t_s - step->t_s) : kIdleW * t_s;
}

double Board::watts_at(double t_s) const {
  const Step* step = step_before(t_s);
  return step != nullptr ? step->watts : kIdleW;
}

double Board::lagging_watts_at(double t_s, double lag_s) const {
  double watts = watts_at(t_s);
  for (const Step* step = step_before(t_s); step != nullptr && t_s - step->t_s < 12 * lag_s;) {
    const Step* earlier = step == steps_.begin() ? nullptr : step - 1;
    watts -= (step->watts - (earlier != nullptr ? earlier->watts : kIdleW)) * std::exp((step->t_s - t_s) / lag_s);
    step = earlier;
  }
  return watts;
}

double Board::last_update_s() {
  const double period_s = (*this)["period_s"];
  return std::floor(now_s() / period_s) * period_s;
}

double Board::busy_share(double until_s, double seconds) const {
  constexpr int kLooks = 50;
  int busy = 0;
  for (int look = 0; look < kLooks; ++look) busy += watts_at(until_s - seconds * look / kLooks) > kIdleW ? 1 : 0;
  return static_cast<double>(busy) / kLooks;
}

unsigned Board::ceiling_mhz() {
  Board& self = *this;
  if (now_s() < self["clock_set_at"] + self["clock_delay_s"]) return static_cast<unsigned>(self["earlier_mhz"]);
  const double lock = self["ignores_locks"] != 0 ? 0 : self["core_lock"].load();
  return lowest_of({kTopMhz + kStepMhz * self["extra_clocks"], self["boost_mhz"], lock, self["app_core"]});
}

unsigned Board::core_mhz() {
  unsigned mhz = lowest_of({static_cast<double>(ceiling_mhz()), (*this)["throttled_to"]});
  const double limit_w = (*this)["limit_mw"] / 1e3;
  while (mhz > kLowestMhz && limit_w > 0 && working_watts(mhz, mem_mhz()) > limit_w) mhz -= kStepMhz;
  return mhz;
}

unsigned Board::mem_mhz() { return lowest_of({kMemoryMhz[0], (*this)["mem_lock"], (*this)["app_mem"]}); }

double working_watts(double core_mhz, double mem_mhz) {
  return kIdleW + 80 * mem_mhz / kMemoryMhz[0] + 170 * std::pow(core_mhz / kTopMhz, 2.5);
}

double work(Board& gpu, double seconds, double core_share) {
  const unsigned mhz = gpu.core_mhz();
  const double memory_share = core_share < 1 ? 1 : 0.5;
  const double asked_s = seconds;
  seconds *= std::max(core_share * kTopMhz / mhz, memory_share * kMemoryMhz[0] / gpu.mem_mhz());
  gpu["last_core"] = mhz;
  gpu["memory_share"] = memory_share * memory_share * asked_s / seconds;
  gpu.draw({{seconds, working_watts(mhz, gpu.mem_mhz())}});
  return seconds;
}

}  // namespace stand_in

// For jobs in Python, which load the driver themselves.
extern "C" double stand_in_work(unsigned gpu, double seconds, double core_share) {
  return stand_in::work(stand_in::board(gpu), seconds, core_share);
}
