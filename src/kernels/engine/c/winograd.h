// Winograd's F(4, 3) at the points 0, ±1, ±2 and ∞ (Lavin and Gray 2016), down the rows of an
// image. Four rows of a convolution that is three rows high then take six convolutions one row
// high, in place of twelve. Each transform combines whole rows of `count` floats, and its six
// planes lie `step` floats apart.
#pragma once
#include "vector.h"

enum { PLANES = 6 };
/** Every output row takes this plane once, so a bias goes there. */
enum { BIAS_PLANE = 1 };

static void winograd_input(float *to, idx step, const float *const rows[6], idx count) {
  const float *r0 = rows[0], *r1 = rows[1], *r2 = rows[2], *r3 = rows[3], *r4 = rows[4],
              *r5 = rows[5];
  FOR_VECTORS(i, n, count, {
    const vec d1 = load(r1 + i, n), d2 = load(r2 + i, n), d3 = load(r3 + i, n),
              d4 = load(r4 + i, n);
    const vec even = d4 - d2, odd = d3 - d1, even4 = d4 - d2 * 4, odd4 = d3 - d1 * 4;
    store(to + i, n, (load(r0 + i, n) - d2) * 4 + even);
    store(to + i + step, n, even4 + odd4);
    store(to + i + 2 * step, n, even4 - odd4);
    store(to + i + 3 * step, n, even + odd * 2);
    store(to + i + 4 * step, n, even - odd * 2);
    store(to + i + 5 * step, n, load(r5 + i, n) - d3 - odd * 4);
  });
}

static void winograd_kernel(float *to, const float *from, idx count) {
  FOR_VECTORS(i, n, count, {
    const vec g0 = load(from + i, n), g1 = load(from + i + count, n),
              g2 = load(from + i + 2 * count, n);
    const vec ends = g0 + g2, even = g0 * 0.25f + g2;
    store(to + i, n, g0 * 0.25f);
    store(to + i + count, n, (ends + g1) * (-1.0f / 6));
    store(to + i + 2 * count, n, (ends - g1) * (-1.0f / 6));
    store(to + i + 3 * count, n, (even + g1 * 0.5f) * (1.0f / 6));
    store(to + i + 4 * count, n, (even - g1 * 0.5f) * (1.0f / 6));
    store(to + i + 5 * count, n, g2);
  });
}

/** Writes the first `rows` of four consecutive output rows, through a leaky ReLU. */
static void winograd_output(float *to, idx rows, const float *from, idx step, idx count,
                            float slope) {
  FOR_VECTORS(i, n, count, {
    const vec m1 = load(from + i + step, n), m2 = load(from + i + 2 * step, n);
    const vec m3 = load(from + i + 3 * step, n), m4 = load(from + i + 4 * step, n);
    const vec m0 = load(from + i, n), m5 = load(from + i + 5 * step, n);
    const vec sum1 = m1 + m2, sum2 = m3 + m4, gap1 = m1 - m2, gap2 = m3 - m4;
    vec y[4] = {m0 + sum1 + sum2, gap1 + gap2 * 2, sum1 + sum2 * 4, gap1 + gap2 * 8 + m5};
    if (slope != 1) UNROLLED for (int r = 0; r < 4; r++) y[r] = rectify(y[r], slope);
    UNROLLED for (int r = 0; r < 4; r++) if (r < rows) store(to + i + r * count, n, y[r]);
  });
}

/** The transpose of `winograd_output`. */
static void winograd_output_gradient(float *to, idx step, const float *from, idx rows, idx count) {
  FOR_VECTORS(i, n, count, {
    const vec y0 = load(from + i, n);
    const vec y1 = rows > 1 ? load(from + i + count, n) : splat(0);
    const vec y2 = rows > 2 ? load(from + i + 2 * count, n) : splat(0);
    const vec y3 = rows > 3 ? load(from + i + 3 * count, n) : splat(0);
    const vec even = y0 + y2, odd = y1 + y3, even4 = y0 + y2 * 4, odd4 = y1 + y3 * 4;
    store(to + i, n, y0);
    store(to + i + step, n, even + odd);
    store(to + i + 2 * step, n, even - odd);
    store(to + i + 3 * step, n, even4 + odd4 * 2);
    store(to + i + 4 * step, n, even4 - odd4 * 2);
    store(to + i + 5 * step, n, y3);
  });
}

/** The transpose of `winograd_kernel`, in place. */
static void winograd_kernel_gradient(float *planes, idx count) {
  FOR_VECTORS(i, n, count, {
    float *at = planes + i;
    const vec u1 = load(at + count, n), u2 = load(at + 2 * count, n);
    const vec u3 = load(at + 3 * count, n), u4 = load(at + 4 * count, n);
    const vec sum1 = u1 + u2, sum2 = u3 + u4;
    store(at, n, load(at, n) * 0.25f + (sum2 * 0.25f - sum1) * (1.0f / 6));
    store(at + count, n, ((u3 - u4) * 0.5f + u2 - u1) * (1.0f / 6));
    store(at + 2 * count, n, (sum2 - sum1) * (1.0f / 6) + load(at + 5 * count, n));
  });
}
