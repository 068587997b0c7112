#include "device/amd/amd_controls.hpp"

#include <algorithm>
#include <cmath>

#include "base/text.hpp"
#include "device/amd/suspension.hpp"
#include "device/knob_errors.hpp"

namespace wattune::amd {
namespace {

// Journals store these names and numbers. A die's range holds its floor and its ceiling in MHz, and then its
// performance level, which is `absent` where we leave it alone. The cap holds microwatts.
constexpr const char* kPowerCap = "power_cap";
constexpr std::array kRangeControls{"core_range", "second_core_range"};
enum class Level : unsigned { absent, automatic, manual };
constexpr Names<Level, 3> kLevelNames{"a performance level", {"", "auto", "manual"}};

constexpr const char* kCannotBeWoken = "it is suspended, and there is no permission to wake it through /dev/dri";

std::string level_file(const Die& die) { return die.folder + "/power_dpm_force_performance_level"; }
std::string range_file(const Die& die) { return die.folder + "/pp_od_clk_voltage"; }
std::string cap_file(const Board& board) { return board.dies.front().hwmon + "/power1_cap"; }

using Writes = std::vector<std::pair<std::string, std::string>>;

// The range's own reset, "r", is never among them: it would also erase the user's undervolt and fan curve.
Writes writes_for_range(const Die& die, const ControlValue& value, Level level, bool is_manual,
                        unsigned ceiling_now_mhz) {
  Writes writes;
  if (level != Level::absent && !is_manual) writes.emplace_back(level_file(die), "manual");
  writes.emplace_back(range_file(die), fmt::format("s 0 {}", value.at(0)));
  writes.emplace_back(range_file(die), fmt::format("s 1 {}", value.at(1)));
  // Some cards refuse a floor above the ceiling at any moment.
  if (value.at(0) >= ceiling_now_mhz) std::iter_swap(writes.end() - 1, writes.end() - 2);
  writes.emplace_back(range_file(die), "c");
  if (level == Level::automatic) writes.emplace_back(level_file(die), "auto");
  return writes;
}

class AmdControls : public Controls {
 public:
  explicit AmdControls(Board board) : board_(std::move(board)) {
    wake(board_.dies.front());
    look();
  }

  Snapshot plan(const Setting& setting, const Setting& /*ceiling*/) const override {
    Snapshot writes;
    if (!setting.empty()) wake(board_.dies.front());
    // The driver keeps whole watts.
    if (const auto watts = number_in(setting, kPowerLimitW))
      writes[kPowerCap] = {static_cast<unsigned>(std::floor(*watts) * 1e6)};
    const auto wanted_mhz = number_in(setting, kCoreMhz);
    for (std::size_t i = 0; wanted_mhz && i < board_.dies.size(); ++i) {
      const Die& die = board_.dies[i];
      const auto mhz = static_cast<unsigned>(*wanted_mhz);
      const CoreClockRange now =
          core_clock_range_in(text_in(range_file(die))).value_or(CoreClockRange{kUsualLowestMhz});
      // A user's own floor stays for as long as it lies below the ceiling.
      const unsigned floor_mhz = now.floor_mhz < mhz ? now.floor_mhz : now.lowest_mhz.value_or(kUsualLowestMhz);
      const Level level = level_of(die) == Level::absent ? Level::absent : Level::manual;
      writes[kRangeControls.at(i)] = {floor_mhz, mhz, static_cast<unsigned>(level)};
    }
    return writes;
  }

  void write(const std::string& control, const ControlValue& value) override {
    wake(board_.dies.front());
    const Writes writes = writes_for(control, value, false);
    // NotPermitted promises that nothing has changed, so it must not come halfway.
    for (const auto& [path, text] : writes) check_writable(path);
    try {
      for (const auto& [path, text] : writes) write_to(path, text);
    } catch (const NotPermitted& error) {
      throw device_error("{}", error.what());
    }
  }

  // The driver shows everything that can be set.
  std::optional<std::string> unreadable_lock(std::string_view /*knob*/) const override { return std::nullopt; }
  void avoid(const std::string& /*control*/) override {}

  Snapshot snapshot() const override { return look().controls; }

  // A range takes several writes, and a crash can come between any two. It is ours for as long as its ceiling is.
  bool could_be_ours(const std::string& control, const ControlValue& now, const std::vector<ControlValue>& written,
                     const ControlValue& found) const override {
    if (control == kPowerCap) return Controls::could_be_ours(control, now, written, found);
    const auto has_its_ceiling = [&](const ControlValue& one) { return one.size() > 1 && one[1] == now.at(1); };
    return has_its_ceiling(found) || std::ranges::any_of(written, has_its_ceiling);
  }

  Setting limits_in(const std::string& control, const ControlValue& value) const override {
    if (value.empty()) return {};
    return control == kPowerCap ? Setting{{kPowerLimitW, value.at(0) / 1e6}}
                                : Setting{{kCoreMhz, static_cast<double>(value.at(1))}};
  }

  Availability availability(std::string_view knob) const override {
    const bool works = knob == kCoreMhz ? look().has_range : knob == kPowerLimitW && look().has_cap;
    return works ? Availability::usual : Availability::none;
  }

  void test_permission() override {
    wake(board_.dies.front());
    // Root can wake a card that we may not use.
    if (is_suspended(board_.dies.front())) throw NotPermitted(fmt::format("{}: {}", board_.name, kCannotBeWoken));
    if (look().has_cap) return check_writable(cap_file(board_));
    if (look().has_range) check_writable(range_file(board_.dies.front()));
  }

  std::string command_for(const std::string& control, const ControlValue& value) const override {
    std::vector<std::string> commands;
    for (const auto& [path, text] : writes_for(control, value, true))
      commands.push_back(fmt::format("echo {} > {}", shell_quote(text), shell_quote(path)));
    return join(commands, "; ");
  }

 private:
  struct Seen {
    Snapshot controls;
    bool has_range = false, has_cap = false;
  };

  // A Radeon takes a range at any level, and must never have its level written. In Linux 6.12, writing `auto` caps an
  // RDNA3 card at its game clock, and `manual` keeps the driver from switching to its compute profile.
  bool needs_level() const { return board_.family != Family::radeon; }

  Level level_of(const Die& die) const {
    const std::string level = needs_level() ? text_in(level_file(die)) : "";
    return level.empty() ? Level::absent : level == kLevelNames.of(Level::manual) ? Level::manual : Level::automatic;
  }

  // A suspended card keeps its settings but does not show them. It is not woken for a look, or it could never sleep.
  const Seen& look() const {
    if (is_suspended(board_.dies.front())) return seen_;
    const auto has_range = [](const Die& die) { return settable_range(die).has_value(); };
    Seen now{{}, std::ranges::all_of(board_.dies, has_range), power_cap_of(board_).has_value()};
    if (const auto microwatts = number_in_file(cap_file(board_)); microwatts > 0 && microwatts < 4e9)
      now.controls[kPowerCap] = {static_cast<unsigned>(*microwatts)};
    for (std::size_t i = 0; i < board_.dies.size(); ++i) {
      const Die& die = board_.dies[i];
      if (const auto range = core_clock_range_in(text_in(range_file(die))))
        now.controls[kRangeControls.at(i)] = {range->floor_mhz, range->ceiling_mhz,
                                              static_cast<unsigned>(level_of(die))};
    }
    // It may have gone to sleep between two of these reads.
    if (!is_suspended(board_.dies.front())) seen_ = std::move(now);
    return seen_;
  }

  // Writes that are to be made `later` cannot rely on how the card is now.
  Writes writes_for(const std::string& control, const ControlValue& value, bool later) const {
    if (value.empty()) throw device_error("the {} of {} could not be read, so it is left alone", control, board_.name);
    if (control == kPowerCap) return {{cap_file(board_), std::to_string(value.at(0))}};
    const Die& die = board_.dies.at(std::ranges::find(kRangeControls, control) - kRangeControls.begin());
    const auto now = later ? std::nullopt : core_clock_range_in(text_in(range_file(die)));
    // An older journal may list a level for a Radeon too.
    const Level level = needs_level() ? static_cast<Level>(value.at(2)) : Level::absent;
    return writes_for_range(die, value, level, !later && level_of(die) == Level::manual, now ? now->ceiling_mhz : 0);
  }

  Board board_;
  mutable Seen seen_;
};

}  // namespace

std::optional<CoreClockRange> settable_range(const Die& die, std::string* why_not) {
  const std::string text = text_in(range_file(die)), level = text_in(level_file(die));
  const auto range = core_clock_range_in(text);
  // Any other level is someone's deliberate choice of clocks, which a range would undo.
  const bool is_pinned =
      !level.empty() && level != kLevelNames.of(Level::automatic) && level != kLevelNames.of(Level::manual);
  if (why_not != nullptr) {
    *why_not = is_pinned           ? fmt::format("its performance level is set to {}", excerpt(level))
               : range             ? ""
               : is_suspended(die) ? kCannotBeWoken
               : text.empty()      ? kClockControlIsHidden
                                   : "this model has no ceiling for its clock";
  }
  return is_pinned ? std::nullopt : range;
}

bool has_fixed_cap(const Board& board) { return is_read_only(cap_file(board)); }

std::optional<PowerLimit> power_cap_of(const Board& board) {
  const auto set = number_in_file(cap_file(board)), most = number_in_file(cap_file(board) + "_max");
  if (!(set > 0) || !(most > 0) || has_fixed_cap(board)) return std::nullopt;
  // Some cards give 0 as their least, at which no job would move.
  constexpr double kLeastShare = 0.25;
  const double least = number_in_file(cap_file(board) + "_min").value_or(0);
  return PowerLimit{std::ceil((least > 0 ? least : kLeastShare * *most) / 1e6), *most / 1e6, *set / 1e6, *set / 1e6};
}

std::unique_ptr<Controls> controls_of(const Board& board) { return std::make_unique<AmdControls>(board); }

}  // namespace wattune::amd
