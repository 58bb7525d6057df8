// A convolution is a product of an image's windows with the kernel. It goes band by band, a band
// being a few output rows of one image. That keeps the work in cache, and lets each image have a
// kernel of its own, so that Flipout takes one convolution in place of two.
#pragma once
#include "product.h"
#include "winograd.h"

/** About this many windows make a product: enough to fill its tiles, few enough to stay in cache.
 */
enum { BAND_WINDOWS = 64 };
/** Planes that are a multiple of 4 kB apart would compete for the same cache sets. */
enum { PLANE_GAP = 80 };

typedef struct {
  idx in, out, taps, stride, dilation, padding;
} Axis;

typedef struct {
  idx batch, inputs, outputs;
  Axis y, x;
  /** Outputs come in pairs that start this far apart. Above 2, it skips what a pool discards. */
  idx pair_stride;
  bool winograd;
} Geometry;

static Axis take_axis(Call *call) {
  Axis axis;
  axis.in = take_size(call), axis.out = take_size(call), axis.taps = take_size(call);
  axis.stride = take_size(call), axis.dilation = take_size(call);
  axis.padding = take_integer(call, -MAX_FLOATS, MAX_FLOATS);
  return axis;
}

/** Where the window of output `i` starts in the padded image. */
INLINE idx window_start(const Geometry *g, Axis axis, idx i) {
  return ((i >> 1) * g->pair_stride + (i & 1)) * axis.stride;
}

/** How much of the padded image the first `count` windows cover. */
INLINE double covered(const Geometry *g, Axis axis, idx count) {
  const double last = (double)((count - 1) / 2) * g->pair_stride + (count - 1) % 2;
  return last * axis.stride + (double)(axis.taps - 1) * axis.dilation + 1;
}

static Geometry take_geometry(Call *call) {
  Geometry g;
  g.batch = take_size(call), g.inputs = take_size(call), g.outputs = take_size(call);
  g.y = take_axis(call), g.x = take_axis(call);
  g.pair_stride = take_integer(call, 2, MAX_FLOATS);
  const bool applies = g.y.taps == 3 && g.y.stride == 1 && g.y.dilation == 1 && g.pair_stride == 2;
  g.winograd = take_flag(call) && applies && g.y.out >= 8 && (double)g.x.taps * g.inputs >= 16;
  require(call,
          covered(&g, g.y, g.y.out) * covered(&g, g.x, g.x.out) * g.inputs < 2.0 * MAX_FLOATS);
  return g;
}

INLINE double input_size(const Geometry *g) {
  return (double)g->batch * g->y.in * g->x.in * g->inputs;
}
INLINE double output_size(const Geometry *g) {
  return (double)g->batch * g->y.out * g->x.out * g->outputs;
}
INLINE double kernel_size(const Geometry *g) {
  return (double)g->y.taps * g->x.taps * g->inputs * g->outputs;
}
INLINE double conv_work(const Geometry *g) {
  return output_size(g) * (1 + kernel_size(g) / g->outputs / PRODUCT_SPEED);
}

/** Flipout's signs: image i has the kernel `mean + perturbation ∘ (inputs[i] outputs[i]ᵀ)`. */
typedef struct {
  const float *inputs, *outputs;
} Signs;

static Signs take_signs(Call *call, const Geometry *g, bool flipout) {
  Signs signs;
  signs.inputs = take_optional(call, (double)g->batch * g->inputs);
  signs.outputs = take_optional(call, (double)g->batch * g->outputs);
  require(call, !flipout || (signs.inputs && signs.outputs));
  return signs;
}

/** to = base + values ∘ (one image's signs), for arrays that are shaped like the kernel. */
static void add_flipped(const Geometry *g, Signs signs, idx image, float *to, const float *base,
                        const float *values) {
  const idx inputs = g->inputs, outputs = g->outputs, taps = g->y.taps * g->x.taps;
  const float *in = signs.inputs + image * inputs, *out = signs.outputs + image * outputs;
  for (idx tap = 0, at = 0; tap < taps; tap++) {
    for (idx i = 0; i < inputs; i++, at += outputs) {
      const float sign = in[i];
      FOR_VECTORS(j, n, outputs, {
        store(to + at + j, n,
              multiply_add(load(values + at + j, n), load(out + j, n) * sign,
                           load(base + at + j, n)));
      });
    }
  }
}

typedef struct {
  /** Output rows in a band, and bands in an image. */
  idx rows, count;
  /** A band's input is held in a frame, with its padding: 1 plane, or Winograd's 6. */
  idx planes, plane_size, pitch;
  /** Where each window starts in a plane, and where each of its `depth` values lies in it. */
  int32_t *windows, *taps;
  idx depth;
  /** A row above or below the image. */
  float *zeros;
  PerThread frames;
} Bands;

/** Call it once the buffers have been checked, which bounds the sizes. */
static Bands plan_bands(Call *call, const Geometry *g) {
  Bands b;
  const idx lines = divide_up(BAND_WINDOWS, g->x.out), width = g->x.out;
  b.rows = g->winograd ? least(4 * lines, round_up(g->y.out, 4)) : least(2 * lines, g->y.out);
  b.count = divide_up(g->y.out, b.rows);
  b.planes = g->winograd ? PLANES : 1;
  b.pitch = covered(g, g->x, width) * g->inputs;
  const idx window_rows = g->winograd ? b.rows / 4 : b.rows, tap_rows = g->winograd ? 1 : g->y.taps;
  b.plane_size = (g->winograd ? window_rows : covered(g, g->y, b.rows)) * b.pitch + PLANE_GAP;
  b.depth = tap_rows * g->x.taps * g->inputs;
  b.windows = scratch(call, (double)window_rows * width + b.depth);
  b.zeros = scratch(call, b.pitch);
  b.frames = per_thread(call, (double)b.planes * b.plane_size);
  if (call->status) return b;

  clear(b.zeros, b.pitch);
  int32_t *entry = b.windows;
  for (idx i = 0; i < window_rows; i++) {
    const idx start = window_start(g, g->y, i) * b.pitch;
    for (idx j = 0; j < width; j++) *entry++ = start + window_start(g, g->x, j) * g->inputs;
  }
  b.taps = entry;
  for (idx i = 0; i < tap_rows; i++) {
    for (idx j = 0; j < g->x.taps; j++) {
      const idx start = i * g->y.dilation * b.pitch + j * g->x.dilation * g->inputs;
      for (idx c = 0; c < g->inputs; c++) *entry++ = start + c;
    }
  }
  return b;
}

/** The windows in each plane of a band that has `rows` output rows. */
INLINE idx count_windows(const Geometry *g, idx rows) {
  return (g->winograd ? divide_up(rows, 4) : rows) * g->x.out;
}

/** Fills `frame` with what the output rows from `first` read of `image`, and returns it. */
static const float *load_frame(const Geometry *g, const Bands *b, float *frame, const float *image,
                               idx first, idx rows) {
  const idx line = g->x.in * g->inputs, width = b->pitch / g->inputs;
  const idx top = window_start(g, g->y, first) - g->y.padding;
  const idx height = g->winograd ? divide_up(rows, 4) : covered(g, g->y, rows);
  const bool inside = top >= 0 && top + height <= g->y.in && g->x.padding == 0 && line == b->pitch;
  if (inside && !g->winograd) return image + top * line;

  // Each row of the frame is zeros, then `count` floats of the image from `skipped`, then zeros.
  const idx before = least(most(g->x.padding, 0), width) * g->inputs;
  const idx skipped = least(most(-g->x.padding, 0), g->x.in) * g->inputs;
  const idx count = least(line - skipped, b->pitch - before);
  for (idx i = 0; i < height; i++) {
    float *to = frame + i * b->pitch;
    const float *from[PLANES];
    for (idx plane = 0; plane < b->planes; plane++) {
      const idx row = top + (g->winograd ? 4 * i + plane : i);
      from[plane] = row >= 0 && row < g->y.in ? image + row * line + skipped : b->zeros;
      clear(to + plane * b->plane_size, before);
      clear(to + plane * b->plane_size + before + count, b->pitch - before - count);
    }
    if (g->winograd) winograd_input(to + before, b->plane_size, from, count);
    else copy(to + before, from[0], count);
  }
  return frame;
}
