// The device code of both OpenCL and CUDA, so that a test of one covers the logic of the other.
// The host defines GROUP_SIZE, DRIVE, THRESHOLD and SUM_SCALE.
#ifdef __CUDACC__
#define KERNEL __global__ __launch_bounds__(GROUP_SIZE)
#define FUNCTION __device__ __forceinline__
#define GLOBAL
#define LOCAL
#define SHARED __shared__
#define RESTRICT __restrict__
#define MEMBER threadIdx.x
#define GROUP blockIdx.x
#define BARRIER() __syncthreads()
typedef unsigned long long Total;
#else
#define KERNEL __kernel
#define FUNCTION
#define GLOBAL __global
#define LOCAL __local
#define SHARED __local
#define RESTRICT restrict
#define MEMBER get_local_id(0)
#define GROUP get_group_id(0)
#define BARRIER() barrier(CLK_LOCAL_MEM_FENCE)
typedef ulong Total;
#endif

// Sums are in fixed point, because not every device has double precision.
typedef struct {
  Total count, sum;
} Tally;

FUNCTION float relax(float cell, float left, float right, float above, float below) {
  if (left > THRESHOLD) cell += 1.0f;
  if (right > THRESHOLD) cell += 1.0f;
  if (above > THRESHOLD) cell += 1.0f;
  if (below > THRESHOLD) cell += 1.0f;
  return cell > THRESHOLD ? cell - THRESHOLD : cell;
}

FUNCTION void add_over_group(Total count, Total sum, LOCAL Tally* scratch, GLOBAL Tally* out) {
  scratch[MEMBER].count = count;
  scratch[MEMBER].sum = sum;
  for (unsigned reach = GROUP_SIZE / 2; reach > 0; reach /= 2) {
    BARRIER();
    if (MEMBER < reach) {
      scratch[MEMBER].count += scratch[MEMBER + reach].count;
      scratch[MEMBER].sum += scratch[MEMBER + reach].sum;
    }
  }
  if (MEMBER == 0) *out = scratch[0];
}

// A thread walks four columns down a strip of rows and keeps the last two rows in registers, so that a cell costs one
// wide read and one wide write. The cells to its left and right are in lines that its neighbours have just read.
KERNEL void take_step(GLOBAL const float* RESTRICT cells, GLOBAL float* RESTRICT next, int side, int pitch, int origin,
                      int strip_rows, GLOBAL Tally* RESTRICT partials, int first_partial) {
  SHARED Tally scratch[GROUP_SIZE];
  const int thread = GROUP * GROUP_SIZE + MEMBER, threads_per_row = (side + 3) / 4;
  const int column = thread % threads_per_row * 4, first_row = thread / threads_per_row * strip_rows;
  const int rows = min(strip_rows, side - first_row);
  int count = 0;
  float sum = 0.0f;
  if (rows > 0) {
    size_t at = origin + (size_t)first_row * pitch + column;
    float4 above = *(GLOBAL const float4*)(cells + at - pitch), here = *(GLOBAL const float4*)(cells + at);
#pragma unroll 4
    for (int row = 0; row < rows; ++row, at += pitch) {
      const float4 below = *(GLOBAL const float4*)(cells + at + pitch);
      const float left = cells[at - 1], right = cells[at + 4];
      float4 out;
      out.x = relax(here.x, left, here.y, above.x, below.x);
      out.y = column + 1 < side ? relax(here.y, here.x, here.z, above.y, below.y) : 0.0f;
      out.z = column + 2 < side ? relax(here.z, here.y, here.w, above.z, below.z) : 0.0f;
      out.w = column + 3 < side ? relax(here.w, here.z, right, above.w, below.w) : 0.0f;
      count += (here.x > THRESHOLD) + (here.y > THRESHOLD) + (here.z > THRESHOLD) + (here.w > THRESHOLD);
      sum += (out.x + out.y) + (out.z + out.w);
      out.x += DRIVE;
      out.y += DRIVE;
      out.z += DRIVE;
      out.w += DRIVE;
      *(GLOBAL float4*)(next + at) = out;
      above = here;
      here = below;
    }
  }
  add_over_group(count, (Total)(sum * SUM_SCALE), scratch, partials + first_partial + GROUP);
}

// Runs once for a batch, with a group for each step.
KERNEL void add_partials(GLOBAL const Tally* RESTRICT partials, int per_step, GLOBAL Tally* RESTRICT tallies) {
  SHARED Tally scratch[GROUP_SIZE];
  Total count = 0, sum = 0;
  for (int index = MEMBER; index < per_step; index += GROUP_SIZE) {
    count += partials[GROUP * per_step + index].count;
    sum += partials[GROUP * per_step + index].sum;
  }
  add_over_group(count, sum, scratch, tallies + GROUP);
}
