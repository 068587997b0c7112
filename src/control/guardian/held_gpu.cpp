#include "control/guardian/held_gpu.hpp"

#include <unistd.h>

#include <cmath>

#include "control/limits.hpp"
#include "device/knob_errors.hpp"
#include "device/nvidia/nvidia_controls.hpp"
#include "os/host.hpp"

namespace wattune {
namespace {

unsigned milliwatts(double watts) { return static_cast<unsigned>(std::lround(watts * 1e3)); }

std::optional<unsigned> clock_in(const Setting& setting, const char* knob) {
  const auto mhz = number_in(setting, knob);
  return mhz ? std::optional(static_cast<unsigned>(*mhz)) : std::nullopt;
}

void write_with_retries(const Gpu& gpu, Control control, const std::vector<unsigned>& arguments) {
  for (int attempt = 1;; ++attempt) {
    try {
      return write_control(gpu, control, arguments);
    } catch (const Error&) {
      if (attempt == 4) throw;
      sleep_for_s(0.05 * attempt);
    }
  }
}

}  // namespace

HeldGpu::HeldGpu(Gpu gpu, GpuLock lock, const Setting& found)
    : gpu_(std::move(gpu)),
      lock_(std::move(lock)),
      journal_{gpu_.uuid, {}, boot_id(), identify_process(getpid()).value_or(ProcessId{})} {
  if (const auto abandoned = read_journal(folder_, gpu_.uuid)) {
    recovered_ = abandoned->boot == journal_.boot;
    if (recovered_) journal_.undo = abandoned->undo;
    restore();
    write_journal(folder_, journal_);
  }
  knobs_ = gpu_.knobs();
  found_locks_ = supported_setting(gpu_, found, {});
  ceiling_ = ceiling_of(knobs_, found_locks_);
}

void HeldGpu::test_permission() const {
  std::vector<Control> readable;
  if (knobs_.power_limit && !knobs_.uses_application_clocks) readable.push_back(Control::power_limit);
  if (knobs_.application_clocks) readable.push_back(Control::application_clocks);
  if (knobs_.power_limit && knobs_.uses_application_clocks) readable.push_back(Control::power_limit);
  for (const Control control : readable) {
    try {
      return write_control(gpu_, control, found_arguments(control));
    } catch (const KnobUnsupported&) {
      continue;
    }
  }
  // Only clock locks are left, which have no harmless write and always need root.
  if (geteuid() != 0) throw NotPermitted("no permission to lock the clocks of " + gpu_.label());
}

void HeldGpu::set(const Setting& wanted) {
  const Setting setting = supported_setting(gpu_, wanted, ceiling_);
  try {
    apply(plan(setting));
  } catch (const KnobUnsupported&) {
    const bool sets_clocks = setting.contains(kCoreMhz) || setting.contains(kMemMhz);
    if (knobs_.uses_application_clocks || !knobs_.application_clocks || !sets_clocks) throw;
    knobs_.uses_application_clocks = true;
    try {
      apply(plan(setting));
    } catch (const Error&) {
      knobs_.uses_application_clocks = false;
      throw;
    }
  }
}

Writes HeldGpu::plan(const Setting& setting) const {
  Writes writes;
  if (const auto watts = number_in(setting, kPowerLimitW)) writes[Control::power_limit] = {milliwatts(*watts)};
  const auto core = clock_in(setting, kCoreMhz);
  const auto mem = clock_in(setting, kMemMhz);
  if (knobs_.uses_application_clocks && (core || mem)) {
    const ClockPair& now = knobs_.application_clocks.value();
    const unsigned mem_mhz = mem.value_or(now.mem_mhz);
    const auto listed = knobs_.core_mhz_by_mem.find(mem_mhz);
    const unsigned top = listed == knobs_.core_mhz_by_mem.end() ? now.core_mhz : listed->second.back();
    writes[Control::application_clocks] = {mem_mhz, core.value_or(std::min(now.core_mhz, top))};
    return writes;
  }
  // A range rather than a point, so that the GPU can still slow down while it idles.
  if (core) writes[Control::core_lock] = {std::min(*core, knobs_.core_mhz_by_mem.rbegin()->second.front()), *core};
  if (mem) writes[Control::mem_lock] = {*mem, *mem};
  return writes;
}

std::vector<unsigned> HeldGpu::found_arguments(Control control) const {
  if (control == Control::power_limit) return {milliwatts(knobs_.power_limit.value().set_w)};
  if (control == Control::application_clocks) {
    // Setting even the default clocks would switch automatic boost off, which only the reset switches on again.
    if (knobs_.application_clocks == knobs_.default_application_clocks) return {};
    return {knobs_.application_clocks.value().mem_mhz, knobs_.application_clocks.value().core_mhz};
  }
  const auto lock = clock_in(found_locks_, control == Control::core_lock ? kCoreMhz : kMemMhz);
  return lock ? std::vector{*lock, *lock} : std::vector<unsigned>{};
}

void HeldGpu::apply(const Writes& writes) {
  undo_all_but(writes);
  for (const auto& [control, arguments] : writes) {
    const JournalEntry before = journal_;
    const auto forget_attempt = [&] {
      journal_ = before;
      write_journal(folder_, journal_);
    };
    if (JournalEntry next = journal_; next.undo.emplace(control, found_arguments(control)).second) {
      write_journal(folder_, next);
      journal_ = next;
    }
    // After any other error the write may have happened, so its entry stays.
    try {
      write_control(gpu_, control, arguments);
    } catch (const KnobUnsupported&) {
      forget_attempt();
      throw;
    } catch (const NotPermitted&) {
      forget_attempt();
      throw;
    }
  }
}

void HeldGpu::undo_all_but(const Writes& kept) {
  std::vector<std::string> failures;
  const std::size_t undone = std::erase_if(journal_.undo, [&](const auto& entry) {
    if (kept.contains(entry.first)) return false;
    try {
      write_with_retries(gpu_, entry.first, entry.second);
    } catch (const KnobUnsupported&) {
      // Then the journalled change cannot have been made either.
    } catch (const Error& error) {
      failures.emplace_back(error.what());
      return false;
    }
    return true;
  });
  if (!failures.empty()) throw device_error("{} was not restored: {}", gpu_.label(), join(failures, "; "));
  if (undone > 0) write_journal(folder_, journal_);
}

}  // namespace wattune
