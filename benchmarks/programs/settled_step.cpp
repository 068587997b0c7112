// What Tuner::step costs once it has settled, beside reading the clock. benchmarks/library.py sets up the stand-in GPU.
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <wattune/wattune.hpp>

namespace {

template <class Call>
double nanoseconds_for(Call call) {
  constexpr int kCalls = 1'000'000;
  const auto start = std::chrono::steady_clock::now();
  for (int i = 0; i < kCalls; ++i) call();
  return std::chrono::duration<double, std::nano>(std::chrono::steady_clock::now() - start).count() / kCalls;
}

}  // namespace

int main(int argc, char** argv) {
  wattune::Tuner tuner;
  while (argc == 2 && !tuner.best() && std::system((argv[1] + std::string(" work 0 0.05 0.6 >/dev/null")).c_str()) == 0)
    tuner.step();
  const double step_ns = nanoseconds_for([&] { tuner.step(); });
  if (!tuner.best()) return std::fputs("the tuner was not settled\n", stderr), 1;
  std::printf("| Call | Time |\n| --- | --- |\n| A settled `step()` | %.0f ns |\n| Reading the clock | %.0f ns |\n",
              step_ns, nanoseconds_for([] { return std::chrono::steady_clock::now(); }));
}
