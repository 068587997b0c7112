// The command line: runs a back end, prints each step and reports the time.
#include <fmt/core.h>

#include <CLI/CLI.hpp>
#include <algorithm>
#include <charconv>
#include <chrono>
#include <cstdio>

#include "backend.hpp"
#include "host.hpp"

namespace earthquake {
namespace {

constexpr float kMaxInitial = 100;  // beyond it, sums in single precision no longer give the mean to 1e-4

std::unique_ptr<Backend> make_backend(const std::string& name, const Options& options) {
  if (name == "serial") return make_serial(options);
  if (name == "cpu") return make_cpu(options);
#ifdef WITH_OPENCL
  if (name == "opencl") return make_opencl(options);
#endif
#ifdef WITH_CUDA
  if (name == "cuda") return make_cuda(options);
#endif
  throw Error(Status::kMissingDevice, "this build has no " + name + " back end; install its toolkit and build afresh");
}

// The other threads wait meanwhile, and printf would take a tenth of the time on a small grid.
void print(const Totals* totals, int steps, double cells) {
  constexpr int kFieldBytes = 24;
  char text[kMaxBatch * 2 * (kFieldBytes + 1)];
  char* end = text;
  for (int step = 0; step < steps; ++step) {
    end = std::to_chars(end, end + kFieldBytes, totals[step].count).ptr;
    *end++ = ' ';
    end = std::to_chars(end, end + kFieldBytes, totals[step].sum / cells, std::chars_format::fixed, 6).ptr;
    *end++ = '\n';
  }
  const std::size_t bytes = end - text;
  if (std::fwrite(text, 1, bytes, stdout) != bytes || std::fflush(stdout) != 0) {
    throw Error(Status::kFailed, "cannot write to standard output");
  }
}

void run(Backend& backend, std::int64_t steps, int side, bool only_copy) {
  const auto start = std::chrono::steady_clock::now();
  Totals totals[kMaxBatch];
  for (std::int64_t left = steps; left > 0; left -= kMaxBatch) {
    const int batch = std::min<std::int64_t>(left, kMaxBatch);
    if (only_copy) {
      backend.copy(batch);
    } else {
      backend.advance(batch, totals);
      print(totals, batch, static_cast<double>(side) * side);
    }
  }
  const std::chrono::duration<double> elapsed = std::chrono::steady_clock::now() - start;
  fmt::print(stderr, "{0} {1} of {2} x {2} cells in {3:.6f} seconds ({4})\n", steps, only_copy ? "copies" : "steps",
             side, elapsed.count(), backend.description());
}

void parse_and_run(int argc, char** argv) {
  Options options{.threads = default_threads()};
  std::int64_t steps = 0;
  std::string backend = "cpu";
  bool only_copy = false;

  CLI::App app("An earthquake automaton. Prints each step's count of toppling cells and the mean cell.", "earthquake");
  app.add_option("STEPS", steps, "Steps to take")
      ->required()
      ->check(CLI::Range(std::int64_t{0}, std::int64_t{1'000'000'000'000}));
  app.add_option("SIDE", options.side, "Cells along a side of the grid")->required()->check(CLI::Range(1, kMaxSide));
  app.option_defaults()->always_capture_default();
  app.add_option("--backend", backend, "Where to run")->check(CLI::IsMember({"serial", "cpu", "opencl", "cuda"}));
  app.add_option("--initial-max", options.initial_max, "Cells start between 0 and this");
  app.add_option("--seed", options.seed, "Seed of the initial cells");
  app.add_option("--threads", options.threads, "Most threads for cpu")->check(CLI::Range(1, kMaxThreads));
  app.add_option("--instructions", options.instructions, "Instruction set for cpu")
      ->check(CLI::IsMember({"best", "avx512", "avx2", "baseline"}));
  app.add_option("--opencl-device", options.opencl_device, "Kind of device for opencl; any prefers a GPU")
      ->check(CLI::IsMember({"any", "gpu", "cpu"}));
  app.add_flag("--copy", only_copy, "Only copy the grid STEPS times, to measure memory bandwidth");
  try {
    app.parse(argc, argv);
  } catch (const CLI::Success& help) {
    app.exit(help);
    return;
  } catch (const CLI::ParseError& error) {
    throw Error(Status::kBadUsage, fmt::format("{}; see --help", error.what()));
  }
  if (!(options.initial_max >= 0 && options.initial_max <= kMaxInitial)) {
    throw Error(Status::kBadUsage, fmt::format("--initial-max must be from 0 to {}", kMaxInitial));
  }
  run(*make_backend(backend, options), steps, options.side, only_copy);
}

}  // namespace
}  // namespace earthquake

int main(int argc, char** argv) try {
  earthquake::parse_and_run(argc, argv);
  return 0;
} catch (const std::exception& error) {
  fmt::print(stderr, "earthquake: {}\n", error.what());
  const auto* known = dynamic_cast<const earthquake::Error*>(&error);
  return static_cast<int>(known ? known->status : earthquake::Status::kFailed);
}
