// A stand-in for libnvidia-ml.so.1, with faults on demand. It shares no declaration with the product.
#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <csignal>
#include <cstdio>
#include <cstring>
#include <map>
#include <thread>
#include <utility>

#include "machine.hpp"

using namespace stand_in;

namespace {

enum { kOk, kInvalid = 2, kUnsupported, kDenied, kNotFound = 6, kTooSmall, kNoDriver = 9, kLost = 15, kUnknown = 999 };

struct FieldValue {
  unsigned id, scope;
  long long timestamp, latency;
  int type, status;
  unsigned long long value;
};
struct Process {
  unsigned pid;
  unsigned long long memory;
  unsigned gpu_instance, compute_instance;
};

// The values of gpm_fails.
enum { kSampleFails = 1, kMetricsFail, kTensorFails };

struct Sample {
  Board* gpu;
  double t_s, joules;
};
struct Metric {
  unsigned id;
  int status;
  double value;
  std::array<char*, 3> names;
};
struct Request {
  unsigned version, count;
  Sample *first, *second;
  std::array<Metric, 98> metrics;
};

int mig_instance_of_second_gpu;

unsigned index_of(const Board* gpu) { return static_cast<unsigned>(gpu - &board(0)); }
// "GPU-0a0a0a0a-0a0a-...", "GPU-1b1b1b1b-1b1b-..." and so on.
std::string uuid_of(unsigned index) {
  std::string uuid = "GPU-xyxyxyxy-xyxy-xyxy-xyxy-xyxyxyxyxyxy";
  std::replace(uuid.begin(), uuid.end(), 'x', static_cast<char>('0' + index));
  std::replace(uuid.begin(), uuid.end(), 'y', static_cast<char>('a' + index % 6));
  return uuid;
}
bool has(Board* gpu, const char* feature) { return (*gpu)[feature] != 0; }
bool is_busy(Board* gpu) { return gpu->watts_at(now_s()) > kIdleW; }

template <class T>
int answer(Board* gpu, T* out, double value, bool supported = true) {
  if (has(gpu, "lost")) return kLost;
  if (!supported) return kUnsupported;
  *out = static_cast<T>(value);
  return kOk;
}

int answer_text(char* out, unsigned size, const std::string& text) {
  return std::snprintf(out, size, "%s", text.c_str()) < static_cast<int>(size) ? kOk : kTooSmall;
}

int answer_list(unsigned* count, unsigned* out, const std::vector<unsigned>& values) {
  if (std::exchange(*count, values.size()) < values.size()) return kTooSmall;
  std::copy(values.begin(), values.end(), out);
  return kOk;
}

double milliwatts(Board* gpu, double window_s) {
  const double t_s = gpu->last_update_s();
  if (has(gpu, "frozen_w")) return 1e3 * (*gpu)["frozen_w"];
  if (has(gpu, "absurd_w") && std::fmod(t_s, 0.7) < 0.1) return 1e3 * (*gpu)["absurd_w"];
  if (has(gpu, "lag_s")) return 1e3 * gpu->lagging_watts_at(t_s, (*gpu)["lag_s"]);
  return std::round(1e3 * (gpu->joules_until(t_s) - gpu->joules_until(t_s - window_s)) / window_s);
}

// With read_loss_s, each read of the counter or of instant power costs the counter that much time's energy.
double counted_joules(Board* gpu) {
  Board& fields = *gpu;
  const double update_s = gpu->last_update_s(), t_s = now_s();
  fields["costly_reads"] += 1;
  const double joules = fields["counter_gain"] * gpu->joules_until(update_s) + fields["counter_extra_w"] * update_s;
  if (!has(gpu, "read_loss_s")) return joules;
  if (fields["shown_at"].exchange(update_s) < update_s)
    fields["shown_j"] = std::max(fields["shown_j"] + 0.002, joules - fields["lost_j"]);
  const double until_s = t_s + fields["read_loss_s"];
  fields["lost_j"] += gpu->watts_at(t_s) * (until_s - std::max(t_s, fields["lost_until"].exchange(until_s)));
  return fields["shown_j"];
}

// Drivers 535.43 to 535.86 add a field to each entry, but only in version 3 of these calls.
int answer_processes(Board* gpu, unsigned* count, void* out, int version, std::initializer_list<const char*> fields) {
  if (has(gpu, "no_process_list")) return kUnsupported;
  const std::size_t entry_bytes = sizeof(Process) + (version == 3 && has(gpu, "wide_processes") ? 8 : 0);
  *count = 0;
  for (const std::string_view field : fields) {
    const auto pid = static_cast<int>((*gpu)[field]);
    const bool is_listed = field != "worker" || (kill(pid, 0) == 0 && !has(gpu, "hides_worker"));
    if (pid != 0 && is_listed) std::memcpy(static_cast<char*>(out) + (*count)++ * entry_bytes, &pid, sizeof pid);
  }
  return has(gpu, "lost") ? kLost : kOk;
}

int change(Board* gpu, const char* feature, std::initializer_list<std::pair<const char*, double>> knobs) {
  if (has(gpu, "lost")) return kLost;
  if (!has(gpu, feature)) return kUnsupported;
  if (has(gpu, "denied") || (has(gpu, "root_only") && geteuid() != 0)) return kDenied;
  if (has(gpu, "failing_writes")) return (*gpu)["failing_writes"] -= 1, kUnknown;
  (*gpu)["writes"] += 1;
  (*gpu)["earlier_mhz"] = gpu->ceiling_mhz();
  (*gpu)["clock_set_at"] = now_s();
  for (const auto& [name, value] : knobs) (*gpu)[name] = value;
  return kOk;
}

}  // namespace

extern "C" {

int nvmlInit_v2() { return has(&board(0), "no_driver") ? kNoDriver : kOk; }
// NVIDIA's Python bindings, which the peers in benchmarks/ use, start and end with these.
int nvmlInitWithFlags(unsigned /*flags*/) { return nvmlInit_v2(); }
int nvmlShutdown() { return kOk; }
const char* nvmlErrorString(int status) { return status == kUnsupported ? "Not Supported" : "Unknown Error"; }
int nvmlSystemGetDriverVersion(char* out, unsigned size) { return answer_text(out, size, "575.51.03"); }
int nvmlDeviceGetCount_v2(unsigned* out) { return *out = 2 + static_cast<unsigned>(board(0)["extra_gpus"]), kOk; }
int nvmlDeviceGetHandleByIndex_v2(unsigned index, Board** out) {
  *out = &board(index);
  return has(*out, "hidden") ? kDenied : kOk;
}
int nvmlDeviceGetHandleByUUID(const char* uuid, void** out) {
  *out = &mig_instance_of_second_gpu;
  return std::string_view(uuid).starts_with("MIG-") && has(&board(1), "mig") ? kOk : kNotFound;
}
int nvmlDeviceGetDeviceHandleFromMigDeviceHandle(void* instance, Board** out) {
  *out = &board(1);
  return instance == &mig_instance_of_second_gpu ? kOk : kInvalid;
}
int nvmlDeviceGetMigMode(Board* gpu, unsigned* now, unsigned* next) {
  return answer(gpu, now, *next = 1, has(gpu, "mig"));
}
int nvmlDeviceGetName(Board* gpu, char* out, unsigned size) {
  if (has(gpu, "geforce")) return answer_text(out, size, "Stand-in GeForce");
  return answer_text(out, size, has(gpu, "faster_model") ? "Stand-in Ultra" : "Stand-in GPU");
}
int nvmlDeviceGetUUID(Board* gpu, char* out, unsigned size) { return answer_text(out, size, uuid_of(index_of(gpu))); }
int nvmlDeviceGetArchitecture(Board* gpu, unsigned* out) { return answer(gpu, out, (*gpu)["architecture"]); }
int nvmlDeviceGetComputeRunningProcesses_v2(Board* gpu, unsigned* count, Process* out) {
  return answer_processes(gpu, count, out, 2, {"other_process", "graphics_process", "worker"});
}
int nvmlDeviceGetComputeRunningProcesses_v3(Board* gpu, unsigned* count, Process* out) {
  return answer_processes(gpu, count, out, 3, {"other_process", "graphics_process", "worker"});
}
int nvmlDeviceGetGraphicsRunningProcesses_v2(Board* gpu, unsigned* count, Process* out) {
  return answer_processes(gpu, count, out, 2, {"graphics_process"});
}
int nvmlDeviceGetGraphicsRunningProcesses_v3(Board* gpu, unsigned* count, Process* out) {
  return answer_processes(gpu, count, out, 3, {"graphics_process"});
}
int nvmlDeviceGetMPSComputeRunningProcesses_v2(Board* gpu, unsigned* count, Process* out) {
  return answer_processes(gpu, count, out, 2, {"mps_client"});
}
int nvmlDeviceGetMPSComputeRunningProcesses_v3(Board* gpu, unsigned* count, Process* out) {
  return answer_processes(gpu, count, out, 3, {"mps_client"});
}

int nvmlDeviceGetPowerUsage(Board* gpu, unsigned* out) {
  const double window_s = (*gpu)["architecture"] >= 7 ? 1 : (*gpu)["window_s"].load();
  return answer(gpu, out, milliwatts(gpu, window_s), has(gpu, "has_power"));
}
int nvmlDeviceGetFieldValues(Board* gpu, int count, FieldValue* fields) {
  for (FieldValue* field = fields; field < fields + count; ++field) {
    counted_joules(gpu);
    field->type = 1;
    field->status =
        answer(gpu, &field->value, milliwatts(gpu, (*gpu)["window_s"]), field->id == 186 && has(gpu, "has_instant"));
  }
  return kOk;
}
int nvmlDeviceGetTotalEnergyConsumption(Board* gpu, unsigned long long* out) {
  return answer(gpu, out, 1e3 * counted_joules(gpu), has(gpu, "has_counter"));
}
int nvmlDeviceGetTemperature(Board* gpu, int /*sensor*/, unsigned* out) {
  return answer(gpu, out, 25 + gpu->lagging_watts_at(now_s(), 1) / 5);
}
int nvmlDeviceGetTemperatureThreshold(Board* gpu, int kind, unsigned* out) { return answer(gpu, out, 92, kind == 1); }
int nvmlDeviceGetUtilizationRates(Board* gpu, unsigned* out) {
  const double period_s = (*gpu)["utilization_period_s"];
  const double busy =
      period_s > 0 ? gpu->busy_share(std::floor(now_s() / period_s) * period_s, period_s) : is_busy(gpu);
  return out[1] = static_cast<unsigned>(40 * busy * (*gpu)["memory_share"]), answer(gpu, out, 98 * busy);
}
int nvmlDeviceGetCurrentClocksThrottleReasons(Board* gpu, unsigned long long* out) {
  const bool is_capped = gpu->core_mhz() < gpu->ceiling_mhz();
  const double cap_reason = has(gpu, "throttle_reason") ? (*gpu)["throttle_reason"].load() : 0x4;
  return answer(gpu, out, has(gpu, "overheated") ? 0x20 : !is_busy(gpu) ? 0x1 : is_capped ? cap_reason : 0);
}

int nvmlDeviceGetClockInfo(Board* gpu, int type, unsigned* out) {
  if (type == 2) return answer(gpu, out, gpu->mem_mhz());
  const double rest_mhz = std::max<double>((*gpu)["idle_mhz"], (*gpu)["core_floor"]);
  return answer(gpu, out, is_busy(gpu) ? gpu->core_mhz() : std::min<double>(rest_mhz, gpu->ceiling_mhz()));
}
int nvmlDeviceGetSupportedMemoryClocks(Board* gpu, unsigned* count, unsigned* out) {
  return answer_list(
      count, out,
      {kMemoryMhz.begin(), kMemoryMhz.begin() + (has(gpu, "has_mem_locks") || has(gpu, "lists_mem_clocks") ? 3 : 1)});
}
int nvmlDeviceGetSupportedGraphicsClocks(Board* gpu, unsigned mem_mhz, unsigned* count, unsigned* out) {
  std::vector<unsigned> clocks;
  const auto top_mhz = static_cast<unsigned>(kTopMhz + kStepMhz * (*gpu)["extra_clocks"]);
  for (unsigned mhz = mem_mhz == kMemoryMhz[2] ? 900 : top_mhz; mhz >= kLowestMhz; mhz -= kStepMhz)
    clocks.push_back(mhz);
  return answer_list(count, out, clocks);
}
int nvmlDeviceGetDefaultApplicationsClock(Board* gpu, int type, unsigned* out) {
  return answer(gpu, out, type == 2 ? kMemoryMhz[0] : kTopMhz, has(gpu, "has_app_clocks"));
}
int nvmlDeviceGetApplicationsClock(Board* gpu, int type, unsigned* out) {
  const char* knob = type == 2 ? "app_mem" : "app_core";
  return has(gpu, knob) ? answer(gpu, out, (*gpu)[knob]) : nvmlDeviceGetDefaultApplicationsClock(gpu, type, out);
}
int nvmlDeviceGetPowerManagementLimit(Board* gpu, unsigned* out) {
  return answer(gpu, out, (*gpu)["limit_mw"], has(gpu, "has_limit"));
}
int nvmlDeviceGetPowerManagementLimitConstraints(Board* gpu, unsigned* low, unsigned* high) {
  return *low = 100'000, answer(gpu, high, 350'000, has(gpu, "has_limit"));
}

int nvmlGpmQueryDeviceSupport(Board* gpu, unsigned* out) { return out[1] = (*gpu)["has_gpm"] != 0 ? 1 : 0, kOk; }
int nvmlGpmSampleAlloc(void** out) { return *out = new Sample{}, kOk; }
int nvmlGpmSampleFree(void* sample) { return delete static_cast<Sample*>(sample), kOk; }

int nvmlGpmSampleGet(Board* gpu, void* out) {
  std::this_thread::sleep_for(std::chrono::duration<double>((*gpu)["gpm_delay_s"].load()));
  if ((*gpu)["gpm_fails"] == double{kSampleFails}) return kUnknown;
  const double t_s = now_s();
  *static_cast<Sample*>(out) = {gpu, t_s, gpu->joules_until(t_s)};
  return kOk;
}

// At 350 W the SMs are fully active, and each other unit a fixed share of that.
int nvmlGpmMetricsGet(void* in_out) {
  const std::map<unsigned, double> shares{{2, 1}, {3, 0.5}, {5, 0.4}, {10, 0.3}, {11, 0}, {12, 0.2}, {13, 0.1}};
  Request& request = *static_cast<Request*>(in_out);
  const int fault = static_cast<int>((*request.first->gpu)["gpm_fails"]);
  if (request.version != 1 || fault == kMetricsFail) return kUnknown;
  const double watts = (request.second->joules - request.first->joules) / (request.second->t_s - request.first->t_s);
  for (unsigned i = 0; i < request.count; ++i) {
    Metric& metric = request.metrics.at(i);
    metric.status = fault == kTensorFails && metric.id == 5 ? kUnsupported : kOk;
    metric.value = 100 * shares.at(metric.id) * (watts - kIdleW) / 300;
  }
  return kOk;
}

int nvmlDeviceSetGpuLockedClocks(Board* gpu, unsigned low, unsigned high) {
  return low > high ? kInvalid : change(gpu, "has_locks", {{"core_floor", low}, {"core_lock", high}});
}
int nvmlDeviceResetGpuLockedClocks(Board* gpu) {
  return change(gpu, "has_locks", {{"core_floor", 0}, {"core_lock", 0}});
}
int nvmlDeviceSetMemoryLockedClocks(Board* gpu, unsigned /*low*/, unsigned high) {
  return change(gpu, "has_mem_locks", {{"mem_lock", high}});
}
int nvmlDeviceResetMemoryLockedClocks(Board* gpu) { return change(gpu, "has_mem_locks", {{"mem_lock", 0}}); }
int nvmlDeviceSetApplicationsClocks(Board* gpu, unsigned mem, unsigned core) {
  (*gpu)["app_writes"] += 1;
  return change(gpu, "has_app_clocks", {{"app_mem", mem}, {"app_core", core}});
}
int nvmlDeviceResetApplicationsClocks(Board* gpu) {
  return change(gpu, "has_app_clocks", {{"app_mem", 0}, {"app_core", 0}});
}
int nvmlDeviceSetPowerManagementLimit(Board* gpu, unsigned limit_mw) {
  return change(gpu, "has_limit", {{"limit_mw", limit_mw}});
}

}  // extern "C"
