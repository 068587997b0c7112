// The C++ API as it is. python/wattune/ makes it pleasant.
#include <pybind11/functional.h>
#include <pybind11/pybind11.h>
#include <pybind11/stl.h>

#include <wattune/wattune.hpp>

#include "base/units.hpp"

namespace py = pybind11;
using namespace wattune;

namespace {

using WithoutGil = py::call_guard<py::gil_scoped_release>;
using Callback = std::function<void()>;

using NumberLists = std::pair<std::vector<double>, std::vector<double>>;
using StartReduction = std::function<void(const NumberLists&)>;
using PollReduction = std::function<std::optional<NumberLists>()>;

Ranks ranks_of(int rank, int count, const StartReduction& start, const PollReduction& poll) {
  if (!start || !poll) return {rank, count};
  return {rank, count,
          [start](const Ranks::Numbers& own) {
            start({own.sums, own.maxima});
          },
          [poll]() -> std::optional<Ranks::Numbers> {
            const auto lists = poll();
            return lists ? std::optional(Ranks::Numbers{lists->first, lists->second}) : std::nullopt;
          }};
}

py::dict profile_fields(const Profile& result) {
  using namespace py::literals;
  py::list points, phases;
  for (const auto& [t_s, power_w, low_w, high_w] : result.points)
    points.append(py::make_tuple(t_s, power_w, low_w, high_w));
  for (const auto& [name, start_s, end_s, energy_j] : result.phases)
    phases.append(py::make_tuple(name, start_s, end_s, energy_j));
  return py::dict("time_s"_a = result.time_s, "energy_j"_a = result.energy_j,
                  "energy_error_j"_a = result.energy_error_j, "idle_power_w"_a = result.idle_power_w,
                  "peak_power_w"_a = result.peak_power_w, "resolution_s"_a = result.resolution_s,
                  "why_unresolved"_a = result.why_unresolved, "points"_a = points, "phases"_a = phases);
}

py::dict status_fields(const TunerStatus& status) {
  using namespace py::literals;
  const auto tuple_of = [](const std::optional<TunerStatus::Estimate>& estimate) -> py::object {
    if (!estimate) return py::none();
    return py::make_tuple(estimate->value, estimate->low, estimate->high);
  };
  return py::dict("phase"_a = status.phase, "setting"_a = status.setting, "best"_a = status.best,
                  "energy_saving"_a = tuple_of(status.energy_saving), "slowdown"_a = tuple_of(status.slowdown),
                  "overall_energy_saving"_a = status.overall_energy_saving,
                  "overall_slowdown"_a = status.overall_slowdown, "gpu_energy_j"_a = status.gpu_energy_j);
}

// A message may come while the interpreter shuts down, or hold bytes that are not UTF-8. Neither may harm the job.
void log_through_python(bool is_warning, const std::string& text) {
  if (Py_IsInitialized() == 0) return;
  const py::gil_scoped_acquire gil;
  const py::error_scope keeps_pending_error;
  try {
    const py::object logger = py::module_::import("logging").attr("getLogger")("wattune");
    logger.attr(is_warning ? "warning" : "info")("%s", py::bytes(text).attr("decode")("utf-8", "replace"));
  } catch (py::error_already_set& error) {
    error.discard_as_unraisable("wattune's logging");
  }
}

}  // namespace

PYBIND11_MODULE(_core, module) {
  module.attr("version") = WATTUNE_VERSION;
  py::class_<Reading>(module, "Reading")
      .def_readonly("time_s", &Reading::time_s)
      .def_readonly("gpu_energy_j", &Reading::gpu_energy_j)
      .def_readonly("gpu_energy_error_j", &Reading::gpu_energy_error_j)
      .def_readonly("cpu_energy_j", &Reading::cpu_energy_j)
      .def_readonly("note", &Reading::note);
  py::class_<Region>(module, "Region")
      .def(py::init([](const std::string& gpu, const Callback& sync) {
        const py::gil_scoped_release release;
        return Region({gpu, sync});
      }))
      .def("stop", &Region::stop, WithoutGil())
      .def("reading", &Region::reading, WithoutGil());

  module.def("profile", [](const Callback& work, const std::string& gpu, const Callback& sync, double duration_s,
                           const Callback& reset, const std::string& name) {
    Profile result;
    {
      const py::gil_scoped_release release;
      result = profile(work, {{gpu, sync}, duration_s, reset, name});
    }
    return profile_fields(result);
  });
  module.def("parse_limit", [](const std::string& text) { return parse_limit(text); });
  module.def("reading_text", [](const Reading& reading) {
    const std::string cpu = reading.cpu_energy_j ? ", CPU energy " + energy_text(reading.cpu_energy_j) : "";
    return duration_text(reading.time_s) + ", GPU energy " +
           energy_text(reading.gpu_energy_j, reading.gpu_energy_error_j) + cpu +
           (reading.note.empty() ? "" : " (" + reading.note + ")");
  });
  module.def("mark_phase", &mark_phase, WithoutGil());
  module.def("stored_best", &stored_best, WithoutGil());

  py::class_<Hold>(module, "Hold")
      .def(
          py::init([](const Setting& setting, const std::string& gpu, const std::optional<Setting>& found, bool force) {
            const py::gil_scoped_release release;
            return Hold(setting, gpu, {found, force});
          }))
      .def(
          "release", [](Hold& hold) { hold = Hold({}); }, WithoutGil());

  py::class_<Tuner>(module, "Tuner")
      .def(py::init([](const std::string& gpu, const Callback& sync, const std::string& objective,
                       std::optional<double> max_slowdown, double host_power_w, std::size_t warmup_steps,
                       const std::string& name, const std::optional<Setting>& found, bool force, int rank, int ranks,
                       const StartReduction& start, const PollReduction& poll) {
        const py::gil_scoped_release release;
        return Tuner({{gpu, sync},
                      objective,
                      max_slowdown,
                      host_power_w,
                      warmup_steps,
                      name,
                      {found, force},
                      ranks_of(rank, ranks, start, poll)});
      }))
      // Getting the GIL back can take milliseconds, which a step must not cost. It never waits for another thread.
      .def("step", [](Tuner& tuner, double work) { tuner.step(work); })
      .def("pause", &Tuner::pause, WithoutGil())
      .def("resume", &Tuner::resume, WithoutGil())
      .def("close", &Tuner::close, WithoutGil())
      .def("searching", &Tuner::searching)
      .def("status", [](const Tuner& tuner) { return status_fields(tuner.status()); });

  set_logger(log_through_python);
}
