// The convolution itself, with all that can join it.
#include "moments.h"
#include "sliding.h"

/** A task takes bands of one image until it has about this much work. */
#define CONV_TASK_WORK 5e5

typedef struct {
  Geometry g;
  Bands bands;
  /** The batch is shared evenly among this many kernels, and they have one bias or one each. */
  idx kernels, biases;
  float slope;
  const float *x, *kernel, *perturbation, *bias;
  Signs signs;
  float *y, *pooled;
  double *records;
  idx task_bands, image_tasks, sums_size;
  PerThread flipped, transformed, packed, sums, rows, prepared;
} Conv;

/** What a thread keeps from one task to the next: a product for each plane, with its kernel. */
typedef struct {
  idx key;
  Product products[PLANES];
} Prepared;

static Product *prepare_kernel(const Conv *s, idx image, int thread) {
  const Geometry *g = &s->g;
  Prepared *prepared = (Prepared *)share_of(s->prepared, thread);
  const idx index = image / (g->batch / s->kernels), key = s->perturbation ? image : index;
  if (prepared->key == key) return prepared->products;
  prepared->key = key;

  const float *kernel = s->kernel + index * (idx)kernel_size(g);
  if (s->perturbation) {
    add_flipped(g, s->signs, image, share_of(s->flipped, thread), kernel, s->perturbation);
    kernel = share_of(s->flipped, thread);
  }
  const float *bias = s->bias ? s->bias + index % s->biases * g->outputs : NULL;
  const idx depth = s->bands.depth, plane_size = depth * g->outputs;
  if (g->winograd) {
    winograd_kernel(share_of(s->transformed, thread), kernel, plane_size);
    kernel = share_of(s->transformed, thread);
  }
  for (idx plane = 0; plane < s->bands.planes; plane++) {
    Product *p = prepared->products + plane;
    *p = (Product){
        .k = depth,
        .n = g->outputs,
        .rows = s->bands.windows,
        .columns = s->bands.taps,
        .c_row = g->outputs,
        .bias = !g->winograd || plane == BIAS_PLANE ? bias : NULL,
        .slope = g->winograd ? 1 : s->slope,
    };
    float *room = share_of(s->packed, thread) + plane * (idx)packed_size(depth, g->outputs);
    pack_if_needed(p, room, kernel + plane * plane_size);
  }
  return prepared->products;
}

/** The maximum of each 2×2 square, for an even number of rows and columns. */
static void pool_rows(float *to, const float *from, idx rows, idx width, idx channels) {
  const idx line = width * channels;
  for (idx i = 0; i < rows; i += 2, from += line) {
    for (idx j = 0; j < width; j += 2, from += 2 * channels, to += channels) {
      FOR_VECTORS(c, n, channels, {
        const vec above = larger(load(from + c, n), load(from + channels + c, n));
        const vec below = larger(load(from + line + c, n), load(from + line + channels + c, n));
        store(to + c, n, larger(above, below));
      });
    }
  }
}

static void conv_task(const void *job, idx task, int thread) {
  const Conv *s = job;
  const Geometry *g = &s->g;
  const Bands *b = &s->bands;
  const idx image = task / s->image_tasks, line = g->x.out * g->outputs;
  const idx start = task % s->image_tasks * s->task_bands * b->rows;
  const idx end = least(start + s->task_bands * b->rows, g->y.out);
  const float *x = s->x + image * g->y.in * g->x.in * g->inputs;
  Product *products = prepare_kernel(s, image, thread);
  float *sums = share_of(s->sums, thread);

  for (idx first = start; first < end; first += b->rows) {
    const idx rows = least(b->rows, end - first), at = (image * g->y.out + first) * line;
    const float *frame = load_frame(g, b, share_of(b->frames, thread), x, first, rows);
    float *y = s->y ? s->y + at : share_of(s->rows, thread);
    for (idx plane = 0; plane < b->planes; plane++) {
      Product *p = products + plane;
      p->m = count_windows(g, rows);
      p->a = frame + plane * b->plane_size;
      p->c = g->winograd ? sums + plane * s->sums_size : y;
      if (slides(g)) slide_windows(p, g->inputs);
      else multiply(p);
    }
    for (idx i = 0; g->winograd && i < rows; i += 4) {
      winograd_output(y + i * line, rows - i, sums + i / 4 * line, s->sums_size, line, s->slope);
    }
    if (s->pooled) pool_rows(s->pooled + at / 4, y, rows, g->x.out, g->outputs);
    if (s->records) {
      add_moments(s->records + task * record_length(g->outputs), y, rows * g->x.out, g->outputs);
    }
  }
}

/** The kernel of the convolution that gives an input's gradient: taps reversed, each transposed. */
static const float *reverse_kernel(Call *call, const Geometry *g, const float *kernel) {
  float *reversed = kernel ? scratch(call, kernel_size(g)) : NULL;
  const idx taps = g->y.taps * g->x.taps, size = g->inputs * g->outputs;
  for (idx tap = 0; reversed && tap < taps; tap++) {
    const float *from = kernel + (taps - 1 - tap) * size;
    transpose(reversed + tap * size, g->outputs, from, g->inputs, g->outputs, g->inputs);
  }
  return reversed;
}

/**
 * y = rectify(x ∗ kernel + bias). Any of y, its 2×2 max-pool and its channels' moments may be asked
 * for, and the last two are taken while each band is still in cache.
 */
static void conv(Call *call) {
  Conv s;
  const Geometry *g = &s.g;
  s.g = take_geometry(call);
  s.kernels = take_size(call), s.biases = take_size(call);
  const bool reversed = take_flag(call);
  s.slope = take_number(call);
  s.x = take_buffer(call, input_size(g));
  s.kernel = take_buffer(call, s.kernels * kernel_size(g));
  s.perturbation = take_optional(call, kernel_size(g));
  s.signs = take_signs(call, g, s.perturbation);
  s.bias = take_optional(call, (double)s.biases * g->outputs);
  s.y = take_optional(call, output_size(g));
  s.pooled = take_optional(call, output_size(g) / 4);
  double *moments = take_optional(call, 4.0 * g->outputs);
  require(call, g->batch % s.kernels == 0 && (!reversed || s.kernels == 1));
  require(call, s.pooled ? g->y.out % 2 == 0 && g->x.out % 2 == 0 : s.y != NULL);
  if (call->status) return;

  if (reversed) {
    s.kernel = reverse_kernel(call, g, s.kernel);
    s.perturbation = reverse_kernel(call, g, s.perturbation);
  }
  s.bands = plan_bands(call, g);
  const Bands *b = &s.bands;
  const double band_size = (double)b->rows * g->x.out * g->outputs;
  const double band_work = conv_work(g) / g->batch / b->count;
  s.image_tasks = divide_up(b->count, 1 + (idx)(CONV_TASK_WORK / band_work));
  s.task_bands = divide_up(b->count, s.image_tasks);
  s.image_tasks = divide_up(b->count, s.task_bands);
  const idx tasks = g->batch * s.image_tasks;
  s.sums_size = g->winograd ? band_size / 4 + PLANE_GAP : 0;
  s.flipped = per_thread(call, s.perturbation ? kernel_size(g) : 0);
  s.transformed = per_thread(call, g->winograd ? 2 * kernel_size(g) : 0);
  s.packed = per_thread(call, b->planes * packed_size(b->depth, g->outputs));
  s.sums = per_thread(call, (double)PLANES * s.sums_size);
  s.rows = per_thread(call, s.y ? 0 : band_size);
  s.prepared = per_thread(call, sizeof(Prepared) / 4);
  s.records = moments ? new_records(call, tasks, g->outputs) : NULL;
  if (call->status) return;
  for (int t = 0; t < call->threads; t++) ((Prepared *)share_of(s.prepared, t))->key = -1;
  run_tasks(call, conv_task, &s, tasks, conv_work(g));
  if (moments) finish_moments(moments, s.records, tasks, g->outputs);
}
