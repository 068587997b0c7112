// Tunes a loop while it runs. Each step runs the command given as the first argument; yours would launch kernels.
//   loop_example './kernel --once' 300
#include <cstdlib>
#include <iostream>
#include <wattune/wattune.hpp>

int main(int argc, char** argv) {
  if (argc != 3) return std::cerr << "usage: loop_example COMMAND STEPS\n", 2;
  // With CUDA, add: .target = {"cuda:0", [] { cudaDeviceSynchronize(); }}
  wattune::Tuner tuner({.max_slowdown = 0.05, .name = "loop example"});
  wattune::Region whole;
  for (int step = 0, steps = std::stoi(argv[2]); step < steps; ++step) {
    if (std::system(argv[1]) != 0) return 1;
    tuner.step();
  }
  const wattune::Reading& reading = whole.reading();
  std::cout << "seconds " << reading.time_s << "\n";
  if (reading.gpu_energy_j) std::cout << "joules " << *reading.gpu_energy_j << "\n";
  if (tuner.best()) std::cout << "saving " << tuner.energy_saving().value() << "\n";
}
