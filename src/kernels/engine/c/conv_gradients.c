// The gradients of a convolution's kernel and of its input.
#include "sliding.h"

/** Each task sums into a kernel of its own, so they are limited in number and in total floats. */
enum { MAX_PARTIAL_SUMS = 32, MAX_PARTIAL_FLOATS = 1 << 23 };

typedef struct {
  Geometry g;
  Bands bands;
  const float *x, *dy;
  Signs signs;
  bool flipout;
  idx tasks, transformed_size;
  /** For each task: the gradients of the bias, the kernel and, with Flipout, the perturbation. */
  float *partials;
  idx partial_size;
  PerThread transformed, packed, sums;
} KernelGradient;

static void add_column_sums(float *to, const float *from, idx rows, idx columns) {
  FOR_VECTORS(j, n, columns, {
    vec sum = splat(0);
    for (idx i = 0; i < rows; i++) sum += load(from + i * columns + j, n);
    store(to + j, n, load(to + j, n) + sum);
  });
}

/** Adds one band's part of the kernel's gradient to `sums`, or starts them, and so for the bias. */
static void sum_band(const KernelGradient *s, idx image, idx first, float *sums, bool accumulate,
                     float *bias, int thread) {
  const Geometry *g = &s->g;
  const Bands *b = &s->bands;
  const idx rows = least(b->rows, g->y.out - first), line = g->x.out * g->outputs;
  const float *x = s->x + image * g->y.in * g->x.in * g->inputs;
  const float *frame = load_frame(g, b, share_of(b->frames, thread), x, first, rows);
  const float *dy = s->dy + (image * g->y.out + first) * line;
  if (g->winograd) {
    float *planes = share_of(s->transformed, thread);
    for (idx i = 0; i < rows; i += 4) {
      winograd_output_gradient(planes + i / 4 * line, s->transformed_size, dy + i * line, rows - i,
                               line);
    }
    dy = planes;
  }
  for (idx plane = 0; plane < b->planes; plane++, dy += s->transformed_size) {
    Product p = {
        .m = b->depth,
        .k = count_windows(g, rows),
        .n = g->outputs,
        .a = frame + plane * b->plane_size,
        .rows = b->taps,
        .columns = b->windows,
        .c = sums + plane * b->depth * g->outputs,
        .c_row = g->outputs,
        .accumulate = accumulate,
        .slope = 1,
    };
    pack_if_needed(&p, share_of(s->packed, thread), dy);
    if (slides(g)) slide_gradient(&p, g->inputs, g->x.out);
    else multiply(&p);
    if (!g->winograd || plane == BIAS_PLANE) add_column_sums(bias, dy, p.k, p.n);
  }
}

static void kernel_gradient_task(const void *job, idx task, int thread) {
  const KernelGradient *s = job;
  const Geometry *g = &s->g;
  const idx size = kernel_size(g), count = s->bands.count;
  const int64_t all = g->batch * count;
  const idx start = all * task / s->tasks, end = all * (task + 1) / s->tasks;
  float *bias = s->partials + task * s->partial_size, *kernel = bias + g->outputs;
  float *sums = share_of(s->sums, thread);
  clear(bias, s->partial_size);
  bool accumulate = false;
  for (idx band = start; band < end; band++) {
    const idx image = band / count;
    sum_band(s, image, band % count * s->bands.rows, sums, accumulate, bias, thread);
    // Flipout needs each image's sum apart.
    accumulate = band + 1 < end && !(s->flipout && (band + 1) % count == 0);
    if (accumulate) continue;
    if (g->winograd) winograd_kernel_gradient(sums, size / 3);
    add_to(kernel, sums, size);
    if (s->flipout) add_flipped(g, s->signs, image, kernel + size, kernel + size, sums);
  }
}

/** The gradients of a convolution's bias and kernel, and of Flipout's perturbation. */
static void convKernelGradient(Call *call) {
  KernelGradient s;
  const Geometry *g = &s.g;
  s.g = take_geometry(call);
  s.flipout = take_flag(call);
  s.x = take_buffer(call, input_size(g));
  s.dy = take_buffer(call, output_size(g));
  s.signs = take_signs(call, g, s.flipout);
  float *bias = take_buffer(call, g->outputs), *kernel = take_buffer(call, kernel_size(g));
  float *perturbation = s.flipout ? take_buffer(call, kernel_size(g)) : NULL;
  if (call->status) return;

  s.bands = plan_bands(call, g);
  const idx size = kernel_size(g), windows = count_windows(g, s.bands.rows);
  s.partial_size = g->outputs + (s.flipout ? 2 : 1) * size;
  // A task must have far more work than it takes to clear its sums and add them up.
  const double worthwhile = conv_work(g) / (16.0 * s.partial_size);
  s.tasks = least(g->batch * s.bands.count, MAX_PARTIAL_FLOATS / s.partial_size);
  s.tasks = most(1, least(s.tasks, worthwhile < MAX_PARTIAL_SUMS ? worthwhile : MAX_PARTIAL_SUMS));
  s.partials = scratch(call, (double)s.tasks * s.partial_size);
  s.transformed_size = g->winograd ? windows * g->outputs + PLANE_GAP : 0;
  s.transformed = per_thread(call, (double)PLANES * s.transformed_size);
  s.packed = per_thread(call, packed_size(windows, g->outputs));
  s.sums = per_thread(call, (g->winograd ? 2.0 : 1.0) * size);
  run_tasks(call, kernel_gradient_task, &s, s.tasks, conv_work(g));
  if (call->status) return;
  for (idx i = 1; i < s.tasks; i++)
    add_to(s.partials, s.partials + i * s.partial_size, s.partial_size);
  copy(bias, s.partials, g->outputs);
  copy(kernel, s.partials + g->outputs, size);
  if (s.flipout) copy(perturbation, s.partials + g->outputs + size, size);
}

/** Windows whose gradients are found together. */
enum { SCATTER_WINDOWS = 48 };

typedef struct {
  Geometry g;
  const float *dy, *kernel, *perturbation;
  Signs signs;
  float *dx;
  int32_t *rows, *columns;
  PerThread flipped, packed, windows;
} InputGradient;

/** Adds the gradients of `count` windows of one row, from column `first`, to the pixels under them.
 */
static void scatter_windows(const Geometry *geometry, float *dx, idx row, idx first, idx count,
                            const float *values) {
  const Geometry g = *geometry;
  const idx inputs = g.inputs, line = g.x.taps * inputs, depth = g.y.taps * line;
  // Taps that lie side by side go in one run.
  const idx run = g.x.dilation == 1 ? g.x.taps : 1;
  for (idx i = 0; i < g.y.taps; i++) {
    const idx y = window_start(&g, g.y, row) - g.y.padding + i * g.y.dilation;
    if (y < 0 || y >= g.y.in) continue;
    float *to = dx + y * g.x.in * inputs;
    for (idx j = 0; j < g.x.taps; j += run) {
      const float *from = values + i * line + j * inputs;
      for (idx window = first; window < first + count; window++, from += depth) {
        const idx x = window_start(&g, g.x, window) - g.x.padding + j * g.x.dilation;
        const idx start = most(x, 0), length = (least(x + run, g.x.in) - start) * inputs;
        if (length == 1) to[start * inputs] += from[(start - x) * inputs];
        else if (length > 1) add_to(to + start * inputs, from + (start - x) * inputs, length);
      }
    }
  }
}

static void input_gradient_task(const void *job, idx image, int thread) {
  const InputGradient *s = job;
  const Geometry *g = &s->g;
  const idx windows = g->y.out * g->x.out, size = g->y.in * g->x.in * g->inputs;
  const idx depth = g->y.taps * g->x.taps * g->inputs;
  const float *kernel = s->kernel;
  if (s->perturbation) {
    add_flipped(g, s->signs, image, share_of(s->flipped, thread), kernel, s->perturbation);
    kernel = share_of(s->flipped, thread);
  }
  Product p = {
      .k = g->outputs,
      .n = depth,
      .rows = s->rows,
      .columns = s->columns,
      .c = share_of(s->windows, thread),
      .c_row = depth,
      .slope = 1,
  };
  pack(&p, share_of(s->packed, thread), kernel, g->outputs, true);
  float *dx = s->dx + image * size;
  clear(dx, size);
  for (idx first = 0; first < windows; first += SCATTER_WINDOWS) {
    p.m = least(SCATTER_WINDOWS, windows - first);
    p.a = s->dy + (image * windows + first) * g->outputs;
    multiply(&p);
    for (idx i = 0, count; i < p.m; i += count) {
      const idx row = (first + i) / g->x.out, column = (first + i) % g->x.out;
      count = least(p.m - i, g->x.out - column);
      scatter_windows(g, dx, row, column, count, p.c + i * depth);
    }
  }
}

/** The gradient of any convolution's input. With strides of 1, a reversed `conv` is faster. */
static void convInputGradient(Call *call) {
  InputGradient s;
  const Geometry *g = &s.g;
  s.g = take_geometry(call);
  s.dy = take_buffer(call, output_size(g));
  s.kernel = take_buffer(call, kernel_size(g));
  s.perturbation = take_optional(call, kernel_size(g));
  s.signs = take_signs(call, g, s.perturbation);
  s.dx = take_buffer(call, input_size(g));
  if (call->status) return;

  const idx depth = g->y.taps * g->x.taps * g->inputs,
            rows = least(SCATTER_WINDOWS, g->y.out * g->x.out);
  s.rows = scratch(call, rows + g->outputs);
  s.flipped = per_thread(call, s.perturbation ? kernel_size(g) : 0);
  s.packed = per_thread(call, packed_size(g->outputs, depth));
  s.windows = per_thread(call, (double)rows * depth);
  if (call->status) return;
  s.columns = s.rows + rows;
  fill_steps(s.rows, rows, g->outputs);
  fill_steps(s.columns, g->outputs, 1);
  run_tasks(call, input_gradient_task, &s, g->batch, conv_work(g));
}
