// Passes over [rows, channels] matrices: sums, moments, and normalization with what follows it.
#include "moments.h"

/** A task takes about this many floats, and a block of them stays in the first-level cache. */
enum { CHANNEL_TASK = 1 << 15, CHANNEL_BLOCK = 1 << 11, MIN_BLOCK_ROWS = 8 };

typedef struct {
  idx rows, channels, task_rows;
  const float *x;
  double *records;
} Moments;

static void moments_task(const void *job, idx task, int thread) {
  const Moments *s = job;
  const idx first = task * s->task_rows, rows = least(s->task_rows, s->rows - first);
  add_moments(s->records + task * record_length(s->channels), s->x + first * s->channels, rows,
              s->channels);
}

/** Each channel's mean, then each one's variance, as doubles. */
static void moments(Call *call) {
  Moments s;
  s.rows = take_size(call), s.channels = take_size(call);
  s.x = take_buffer(call, (double)s.rows * s.channels);
  double *result = take_buffer(call, 4.0 * s.channels);
  s.task_rows = round_up(divide_up(CHANNEL_TASK, s.channels), MOMENT_ROWS);
  const idx tasks = divide_up(s.rows, s.task_rows);
  s.records = new_records(call, tasks, s.channels);
  run_tasks(call, moments_task, &s, tasks, (double)s.rows * s.channels);
  if (!call->status) finish_moments(result, s.records, tasks, s.channels);
}

enum { SUM_VECTORS = 16, SUM_ROWS = 32 };

typedef struct {
  idx rows, channels, blocks;
  double factor;
  const float *x;
  float *y;
} Sum;

static void sum_task(const void *job, idx task, int thread) {
  const Sum *s = job;
  const idx outer = task / s->blocks, start = task % s->blocks * SUM_VECTORS * LANES;
  const idx channels = s->channels, width = least(SUM_VECTORS * LANES, channels - start);
  const float *x = s->x + outer * s->rows * channels + start;
  dvec totals[SUM_VECTORS];
  for (idx v = 0; v * LANES < width; v++) totals[v] = widen(splat(0));
  for (idx first = 0; first < s->rows; first += SUM_ROWS) {
    const idx end = least(first + SUM_ROWS, s->rows);
    FOR_VECTORS(c, n, width, {
      vec sum = splat(0);
      for (idx i = first; i < end; i++) sum += load(x + i * channels + c, n);
      totals[c / LANES] += widen(sum);
    });
  }
  float *y = s->y + outer * channels + start;
  FOR_VECTORS(c, n, width,
              store(y + c, n, __builtin_convertvector(totals[c / LANES] * s->factor, vec)););
}

/** A factor times the sum over the middle axis of [outer, rows, channels]. */
static void sumMiddle(Call *call) {
  Sum s;
  const idx outer = take_size(call);
  s.rows = take_size(call), s.channels = take_size(call);
  s.factor = take_number(call);
  const double size = (double)outer * s.rows * s.channels;
  s.x = take_buffer(call, size);
  s.y = take_buffer(call, (double)outer * s.channels);
  if (call->status) return;
  s.blocks = divide_up(s.channels, SUM_VECTORS * LANES);
  run_tasks(call, sum_task, &s, outer * s.blocks, size);
}

/** Rows of `factors`. The last two serve the gradient alone. */
enum { CENTRE, SCALE, SHIFT, GRADIENT_SCALE, GRADIENT_SHIFT, FACTORS };

/** y = rectify((x − centre)·scale + shift), then perhaps a 2×2 max-pool. */
typedef struct {
  /** The pixels of y. With a pool, `width` of them make a row; without, `width` is 0. */
  idx pixels, width, channels;
  float slope;
  const float *x, *factors, *dy;
  float *y, *dx;
  /** For each task, each channel's Σg and then Σg·(x − centre), for the gradient g before rectify.
   */
  double *sums;
  /** A block is a row of a pool's output, or as many pixels as stay in cache. */
  idx block, task_pixels, tasks;
} Normalize;

static Normalize take_normalize(Call *call) {
  Normalize s = {0};
  s.pixels = take_size(call), s.width = take_integer(call, 0, MAX_FLOATS),
  s.channels = take_size(call);
  s.slope = take_number(call);
  require(call, !s.width || s.pixels % s.width == 0);
  s.x = take_buffer(call, (s.width ? 4.0 : 1.0) * s.pixels * s.channels);
  s.factors = take_buffer(call, (double)FACTORS * s.channels);
  if (call->status) return s;
  s.block = s.width ? s.width : least(s.pixels, most(MIN_BLOCK_ROWS, CHANNEL_BLOCK / s.channels));
  s.task_pixels = s.block * divide_up(CHANNEL_TASK, s.block * s.channels * (s.width ? 4 : 1));
  s.tasks = divide_up(s.pixels, s.task_pixels);
  return s;
}

enum Pass { FORWARD, SUMS, BACKWARD };

/** One vector of channels, for the pixels of y from `first` to `end`. A pool has 4 corners. */
INLINE void normalize_block(const Normalize *s, idx first, idx end, idx c, idx n, double *sums,
                            const enum Pass pass, const int corners) {
  const idx channels = s->channels, line = 2 * s->width * channels,
            step = corners > 1 ? 2 * channels : channels;
  const float slope = s->slope;
  vec factors[FACTORS], sum = splat(0), dot = splat(0);
  UNROLLED for (int f = 0; f < FACTORS; f++) factors[f] = load(s->factors + f * channels + c, n);
  for (idx i = first, at = first * corners * channels + c; i < end; i++, at += step) {
    vec centred[4], values[4], best;
    UNROLLED for (int k = 0; k < corners; k++) {
      centred[k] = load(s->x + at + k / 2 * line + k % 2 * channels, n) - factors[CENTRE];
      values[k] = multiply_add(centred[k], factors[SCALE], factors[SHIFT]);
      best = k ? larger(best, values[k]) : values[k];
    }
    if (pass == FORWARD) {
      store(s->y + i * channels + c, n, rectify(best, slope));
      continue;
    }
    vec unspent = leak(best, load(s->dy + i * channels + c, n), slope);
    sum += unspent;
    UNROLLED for (int k = 0; k < corners; k++) {
      // The first maximum takes the whole gradient.
      const ivec loses = values[k] < best;
      const vec g = k + 1 < corners ? only(~loses, unspent) : unspent;
      unspent = only(loses, unspent);
      if (pass == SUMS) {
        dot = multiply_add(g, centred[k], dot);
      } else {
        const vec shared =
            multiply_add(centred[k], factors[GRADIENT_SCALE], factors[GRADIENT_SHIFT]);
        store(s->dx + at + k / 2 * line + k % 2 * channels, n,
              multiply_add(g, factors[SCALE], shared));
      }
    }
  }
  for (idx i = 0; pass == SUMS && i < n; i++)
    sums[c + i] += sum[i], sums[channels + c + i] += dot[i];
}

INLINE void normalize_pass(const Normalize *job, idx task, const enum Pass pass) {
  const Normalize s = *job;
  const idx stop = least((task + 1) * s.task_pixels, s.pixels);
  double *sums = pass == SUMS ? s.sums + task * 2 * s.channels : NULL;
  for (idx c = 0; pass == SUMS && c < 2 * s.channels; c++) sums[c] = 0;
  for (idx first = task * s.task_pixels; first < stop; first += s.block) {
    const idx end = least(first + s.block, stop);
    if (s.width)
      FOR_VECTORS(c, n, s.channels, normalize_block(&s, first, end, c, n, sums, pass, 4););
    else FOR_VECTORS(c, n, s.channels, normalize_block(&s, first, end, c, n, sums, pass, 1););
  }
}

static void forward_task(const void *job, idx task, int thread) {
  normalize_pass(job, task, FORWARD);
}
static void sums_task(const void *job, idx task, int thread) { normalize_pass(job, task, SUMS); }
static void backward_task(const void *job, idx task, int thread) {
  normalize_pass(job, task, BACKWARD);
}

static void run_normalize(Call *call, Task *task, const Normalize *s) {
  run_tasks(call, task, s, s->tasks, (s->width ? 4.0 : 2.0) * s->pixels * s->channels);
}

static void normalize(Call *call) {
  Normalize s = take_normalize(call);
  s.y = take_buffer(call, (double)s.pixels * s.channels);
  run_normalize(call, forward_task, &s);
}

/** The two sums over the batch that normalization's gradient needs, as doubles. */
static void normalizeSums(Call *call) {
  Normalize s = take_normalize(call);
  s.dy = take_buffer(call, (double)s.pixels * s.channels);
  double *totals = take_buffer(call, 4.0 * s.channels);
  s.sums = scratch(call, 4.0 * s.tasks * s.channels);
  run_normalize(call, sums_task, &s);
  if (call->status) return;
  for (idx c = 0; c < 2 * s.channels; c++) totals[c] = 0;
  for (idx task = 0; task < s.tasks; task++) {
    for (idx c = 0; c < 2 * s.channels; c++) totals[c] += s.sums[task * 2 * s.channels + c];
  }
}

/** dx = g·scale + (x − centre)·gradient scale + gradient shift. */
static void normalizeGradient(Call *call) {
  Normalize s = take_normalize(call);
  s.dy = take_buffer(call, (double)s.pixels * s.channels);
  s.dx = take_buffer(call, (s.width ? 4.0 : 1.0) * s.pixels * s.channels);
  run_normalize(call, backward_task, &s);
}
