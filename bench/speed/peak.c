// Prints the GFLOP/s of one core that does nothing but multiply and add vectors in its registers.
#include <stdio.h>
#include <time.h>

#if defined(__AVX512F__)
enum { LANES = 16, SUMS = 24 };
#elif defined(__AVX__)
enum { LANES = 8, SUMS = 12 };
#else
enum { LANES = 4, SUMS = 24 };
#endif
enum { STEPS = 5000000, TRIALS = 20 };

typedef float vec __attribute__((vector_size(4 * LANES)));

static double seconds(void) {
  struct timespec now;
  timespec_get(&now, TIME_UTC);
  return now.tv_sec + 1e-9 * now.tv_nsec;
}

// The compiler can know neither where the sums start nor that they are unused.
volatile vec opaque;

int main(void) {
  double best = 1e9;
  for (int trial = 0; trial < TRIALS; trial++) {
    const double start = seconds();
    vec factor = opaque, sums[SUMS];
    for (int i = 0; i < SUMS; i++) sums[i] = opaque;
    for (int step = 0; step < STEPS; step++) {
#pragma GCC unroll 24
      for (int i = 0; i < SUMS; i++) sums[i] = sums[i] * factor + factor;
    }
    for (int i = 0; i < SUMS; i++) opaque = sums[i];
    const double time = seconds() - start;
    if (time < best) best = time;
  }
  printf("%g\n", 2e-9 * LANES * SUMS * STEPS / best);
}
