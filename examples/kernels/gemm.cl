// C = A B for square matrices of side N. A group of GROUP x GROUP threads works through tiles in local memory, and
// each thread keeps ROWS x COLUMNS results in registers.
#define HEIGHT (GROUP * ROWS)
#define WIDTH (GROUP * COLUMNS)

__kernel void gemm(__global const float* a, __global const float* b, __global float* c) {
  __local float a_tile[HEIGHT][DEPTH], b_tile[DEPTH][WIDTH];
  const int x = get_local_id(0), y = get_local_id(1);
  const int left = get_group_id(0) * WIDTH, top = get_group_id(1) * HEIGHT;
  float sums[ROWS][COLUMNS] = {{0}};
  for (int start = 0; start < N; start += DEPTH) {
    for (int i = y * GROUP + x; i < HEIGHT * DEPTH; i += GROUP * GROUP)
      a_tile[i / DEPTH][i % DEPTH] = a[(top + i / DEPTH) * N + start + i % DEPTH];
    for (int i = y * GROUP + x; i < DEPTH * WIDTH; i += GROUP * GROUP)
      b_tile[i / WIDTH][i % WIDTH] = b[(start + i / WIDTH) * N + left + i % WIDTH];
    barrier(CLK_LOCAL_MEM_FENCE);
    for (int k = 0; k < DEPTH; ++k)
      for (int row = 0; row < ROWS; ++row)
        for (int column = 0; column < COLUMNS; ++column)
          sums[row][column] += a_tile[y + row * GROUP][k] * b_tile[k][x + column * GROUP];
    barrier(CLK_LOCAL_MEM_FENCE);
  }
  for (int row = 0; row < ROWS; ++row)
    for (int column = 0; column < COLUMNS; ++column)
      c[(top + y + row * GROUP) * N + left + x + column * GROUP] = sums[row][column];
}

__kernel void plain_gemm(__global const float* a, __global const float* b, __global float* c) {
  const int x = get_global_id(0), y = get_global_id(1);
  float sum = 0;
  for (int k = 0; k < N; ++k) sum += a[y * N + k] * b[k * N + x];
  c[y * N + x] = sum;
}
