// With 16 filters and vectors of 16 floats, `multiply` loads a value for every multiply-add, and
// the loads limit it. But windows that are three pixels wide overlap, so each value can serve
// three. These two compute the same products that way, for the planes of Winograd's method.
#pragma once
#include "bands.h"

enum { RUN = 8 };

INLINE bool slides(const Geometry *g) {
  const bool overlaps = g->x.taps == 3 && g->x.stride == 1 && g->x.dilation == 1;
  const bool fills = g->outputs == LANES && g->x.out % RUN == 0 && g->inputs % RUN == 0;
  return LANES == 16 && g->winograd && overlaps && fills;
}

/** Windows times a kernel, RUN neighbouring windows at a time. */
static void slide_windows(const Product *product, idx inputs) {
  const Product p = *product;
  const vec bias = p.bias ? load(p.bias, LANES) : splat(0);
  for (idx i = 0; i < p.m; i += RUN) {
    const float *pixels = p.a + p.rows[i];
    vec sums[RUN];
    UNROLLED for (int r = 0; r < RUN; r++) sums[r] = bias;
    for (idx c = 0; c < inputs; c++) {
      vec taps[3];
      UNROLLED for (int t = 0; t < 3; t++) taps[t] = load(p.b + (t * inputs + c) * LANES, LANES);
      UNROLLED for (int r = 0; r < RUN + 2; r++) {
        const vec value = splat(pixels[r * inputs + c]);
        UNROLLED for (int t = 0; t < 3; t++) {
          if (r >= t && r - t < RUN) sums[r - t] = multiply_add(value, taps[t], sums[r - t]);
        }
      }
    }
    UNROLLED for (int r = 0; r < RUN; r++) store(p.c + (i + r) * LANES, LANES, sums[r]);
  }
}

/** Transposed windows times dy, for all three taps of RUN input channels at a time. */
static void slide_gradient(const Product *product, idx inputs, idx width) {
  const Product p = *product;
  for (idx c = 0; c < inputs; c += RUN) {
    vec sums[3][RUN];
    UNROLLED for (int i = 0; i < 3 * RUN; i++) sums[i / RUN][i % RUN] = splat(0);
    for (idx first = 0; first < p.k; first += width) {
      const float *pixel = p.a + p.columns[first] + c;
      vec dy[3] = {splat(0), splat(0), splat(0)};
      for (idx j = 0; j < width + 2; j++, pixel += inputs) {
        dy[2] = dy[1], dy[1] = dy[0];
        dy[0] = j < width ? load(p.b + (first + j) * LANES, LANES) : splat(0);
        UNROLLED for (int r = 0; r < RUN; r++) {
          const vec value = splat(pixel[r]);
          UNROLLED for (int t = 0; t < 3; t++) sums[t][r] = multiply_add(value, dy[t], sums[t][r]);
        }
      }
    }
    UNROLLED for (int i = 0; i < 3 * RUN; i++) {
      float *to = p.c + (i / RUN * inputs + c + i % RUN) * LANES;
      store(to, LANES, sums[i / RUN][i % RUN] + (p.accumulate ? load(to, LANES) : splat(0)));
    }
  }
}
