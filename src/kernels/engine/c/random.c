// `Rng.normals` of src/core/random/rng.ts, step for step, so that a seed gives the same values.
#include "vector.h"

enum { STRIPS = 256, NORMAL_WORK = 10 };

/** The state of an sfc32 generator. */
typedef struct {
  uint32_t a, b, c, counter;
} Generator;

INLINE uint32_t next_bits(Generator *g) {
  const uint32_t word = g->a + g->b + g->counter++;
  g->a = g->b ^ (g->b >> 9);
  g->b = g->c + (g->c << 3);
  g->c = (g->c << 21 | g->c >> 11) + word;
  return word;
}

INLINE double next_uniform(Generator *g) {
  const double high = (int32_t)(next_bits(g) >> 6);
  return (high * 0x1p26 + (int32_t)(next_bits(g) >> 6) + 0.5) * 0x1p-52;
}

/** log x to double precision, for a normal x > 0: x = 2ⁿ·m, and log m = 2·atanh((m − 1)/(m + 1)).
 */
INLINE double precise_log(double x) {
  union {
    double value;
    int64_t bits;
  } m = {x}, root_half = {0.7071067811865476};
  const int64_t n = (m.bits - root_half.bits) >> 52;
  m.bits -= n * ((int64_t)1 << 52);
  const double s = (m.value - 1) / (m.value + 1);
  double sum = 0;
  UNROLLED for (int power = 21; power > 0; power -= 2) sum = sum * (s * s) + 2.0 / power;
  return n * 0.6931471805599453 + sum * s;
}

/** The tables of src/core/random/ziggurat.ts. */
typedef struct {
  const double *scales, *heights;
  const int32_t *limits;
} Ziggurat;

/** The rare cases: the tail, and the wedge at the end of a strip. Returns whether it wrote `to`. */
static __attribute__((noinline)) bool beyond(Generator *g, const Ziggurat *z, int strip, double x,
                                             float *to) {
  while (strip == 0) {
    const double tail = z->scales[1] * 0x1p24, excess = -precise_log(next_uniform(g)) / tail;
    *to = x < 0 ? -tail - excess : tail + excess;
    if (-2 * precise_log(next_uniform(g)) > excess * excess) return true;
  }
  const double bottom = z->heights[strip], top = z->heights[strip + 1];
  return precise_log(bottom + next_uniform(g) * (top - bottom)) < -0.5 * x * x;
}

static __attribute__((noinline)) void fill_normals(float *to, idx count, Generator *state,
                                                   const Ziggurat *z) {
  const double *scales = z->scales;
  const int32_t *limits = z->limits;
  // A copy, which can stay in registers.
  Generator g = *state;
  for (const float *end = to + count; to < end;) {
    const int32_t word = next_bits(&g), strip = word & (STRIPS - 1), odd = word >> 7 | 1;
    const double x = odd * scales[strip];
    *to = x;
    if (__builtin_expect(__builtin_abs(odd) < limits[strip], 1)) {
      to++;
    } else {
      Generator copy = g;
      to += beyond(&copy, z, strip, x, to);
      g = copy;
    }
  }
  *state = g;
}

typedef struct {
  idx count;
  Ziggurat ziggurat;
  const float *mean, *std;
  Generator *generators;
  float *result;
} Normals;

static void normals_task(const void *job, idx stream, int thread) {
  const Normals s = *(const Normals *)job;
  float *to = s.result + stream * s.count;
  fill_normals(to, s.count, s.generators + stream, &s.ziggurat);
  if (!s.mean) return;
  FOR_VECTORS(i, n, s.count, {
    store(to + i, n, multiply_add(load(s.std + i, n), load(to + i, n), load(s.mean + i, n)));
  });
}

/** For each generator, standard normal values ε, or mean + std·ε. It advances the generators. */
static void normals(Call *call) {
  Normals s;
  const idx streams = take_size(call);
  s.count = take_size(call);
  s.ziggurat.scales = take_buffer(call, 2 * STRIPS);
  s.ziggurat.limits = take_buffer(call, STRIPS);
  s.ziggurat.heights = take_buffer(call, 2 * (STRIPS + 1));
  s.mean = take_optional(call, s.count), s.std = take_optional(call, s.count);
  require(call, !s.mean == !s.std);
  s.generators = take_buffer(call, 4.0 * streams);
  s.result = take_buffer(call, (double)streams * s.count);
  run_tasks(call, normals_task, &s, streams, (double)NORMAL_WORK * streams * s.count);
}
