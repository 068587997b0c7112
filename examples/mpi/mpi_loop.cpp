// Tunes an MPI job as one. Each step runs the command given as the first argument; yours would launch kernels.
//   mpirun -n 8 mpi_example './kernel --once' 300
#include <mpi.h>

#include <array>
#include <cstdlib>
#include <iostream>
#include <wattune/wattune.hpp>

namespace {

// Gives a Tuner non-blocking reductions on a communicator of its own, so that they cannot mix with the job's. Every
// rank has to make and destroy one, and it has to outlive the Tuner.
class MpiRanks {
 public:
  MpiRanks() { MPI_Comm_dup(MPI_COMM_WORLD, &communicator_); }
  MpiRanks(const MpiRanks&) = delete;
  MpiRanks& operator=(const MpiRanks&) = delete;

  // A Tuner that stops may leave a reduction open, and MPI wants every one matched before the end.
  ~MpiRanks() {
    std::array<unsigned long, 3> most{started_, numbers_.sums.size(), numbers_.maxima.size()};
    MPI_Allreduce(MPI_IN_PLACE, most.data(), most.size(), MPI_UNSIGNED_LONG, MPI_MAX, MPI_COMM_WORLD);
    while (MPI_Waitall(requests_.size(), requests_.data(), statuses_.data()) == MPI_SUCCESS && started_ < most[0])
      start({std::vector<double>(most[1]), std::vector<double>(most[2])});
    MPI_Comm_free(&communicator_);
  }

  wattune::Ranks ranks() {
    wattune::Ranks ranks{.start = [this](const auto& own) { start(own); }, .poll = [this] { return poll(); }};
    MPI_Comm_rank(communicator_, &ranks.rank);
    MPI_Comm_size(communicator_, &ranks.count);
    return ranks;
  }

 private:
  void start(const wattune::Ranks::Numbers& own) {
    numbers_ = own;
    ++started_;
    const auto reduce = [&](std::vector<double>& values, MPI_Op how, MPI_Request& request) {
      MPI_Iallreduce(MPI_IN_PLACE, values.data(), static_cast<int>(values.size()), MPI_DOUBLE, how, communicator_,
                     &request);
    };
    reduce(numbers_.sums, MPI_SUM, requests_[0]);
    reduce(numbers_.maxima, MPI_MAX, requests_[1]);
  }

  std::optional<wattune::Ranks::Numbers> poll() {
    int is_done = 0;
    MPI_Testall(requests_.size(), requests_.data(), &is_done, statuses_.data());
    return is_done != 0 ? std::optional(numbers_) : std::nullopt;
  }

  MPI_Comm communicator_{};
  wattune::Ranks::Numbers numbers_;
  std::array<MPI_Request, 2> requests_{MPI_REQUEST_NULL, MPI_REQUEST_NULL};
  std::array<MPI_Status, 2> statuses_{};
  unsigned long started_ = 0;
};

void train(const char* command, int steps) {
  MpiRanks mpi;
  // With CUDA, add: .target = {.sync = [] { cudaDeviceSynchronize(); }}
  wattune::Tuner tuner({.max_slowdown = 0.05, .name = "MPI example", .ranks = mpi.ranks()});
  for (int step = 0; step < steps; ++step) {
    if (std::system(command) != 0) MPI_Abort(MPI_COMM_WORLD, 1);
    MPI_Barrier(MPI_COMM_WORLD);
    tuner.step();
  }
  const wattune::TunerStatus status = tuner.status();
  if (mpi.ranks().rank == 0)
    std::cout << "phase " << status.phase << "\nsaving " << status.overall_energy_saving << "\n";
}

}  // namespace

int main(int argc, char** argv) {
  if (argc != 3) return std::cerr << "usage: mpi_example COMMAND STEPS\n", 2;
  MPI_Init(&argc, &argv);
  train(argv[1], std::stoi(argv[2]));
  MPI_Finalize();
}
