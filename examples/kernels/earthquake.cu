// One step of the earthquake automaton on a grid of SIDE x SIDE cells. Each thread walks down ROWS rows, and keeps
// the cells above and below in registers.
__device__ float driven(const float* cells, int x, int y) {
  return x < 0 || y < 0 || x >= SIDE || y >= SIDE ? 0.0f : cells[y * SIDE + x] + 1e-4f;
}

__device__ float relaxed(float cell, float left, float right, float above, float below) {
  if (left > 4) cell += 1;
  if (right > 4) cell += 1;
  if (above > 4) cell += 1;
  if (below > 4) cell += 1;
  return cell > 4 ? cell - 4 : cell;
}

__global__ void quake_step(const float* __restrict__ cells, float* __restrict__ next, unsigned* toppled) {
  const int x = blockIdx.x * BLOCK_X + threadIdx.x, top = (blockIdx.y * BLOCK_Y + threadIdx.y) * ROWS;
  if (x >= SIDE) return;
  float above = driven(cells, x, top - 1), cell = driven(cells, x, top);
  unsigned count = 0;
#pragma unroll
  for (int y = top; y < top + ROWS && y < SIDE; ++y) {
    const float below = driven(cells, x, y + 1);
    next[y * SIDE + x] = relaxed(cell, driven(cells, x - 1, y), driven(cells, x + 1, y), above, below);
    count += cell > 4;
    above = cell;
    cell = below;
  }
  if (count > 0) atomicAdd(toppled, count);
}

__global__ void plain_step(const float* cells, float* next, unsigned* toppled) {
  const int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
  if (x >= SIDE || y >= SIDE) return;
  next[y * SIDE + x] = relaxed(driven(cells, x, y), driven(cells, x - 1, y), driven(cells, x + 1, y),
                               driven(cells, x, y - 1), driven(cells, x, y + 1));
  if (driven(cells, x, y) > 4) atomicAdd(toppled, 1);
}
