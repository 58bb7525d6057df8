// Tables of Marsaglia and Tsang's (2000) ziggurat: 256 strips of equal area under exp(−x²/2).
export const STRIPS = 256;
export const TAIL_START = 3.6541528853610088;
const STRIP_AREA = 0.00492867323399;

export const density = (x: number): number => Math.exp(-0.5 * x * x);

/** Strip i spans |x| < edges[i], and lies wholly under the density for |x| < edges[i + 1]. */
const edges = new Float64Array(STRIPS + 1);
edges[0] = STRIP_AREA / density(TAIL_START);
edges[1] = TAIL_START;
for (let i = 1; i < STRIPS - 1; i++) {
  edges[i + 1] = Math.sqrt(-2 * Math.log(STRIP_AREA / edges[i] + density(edges[i])));
}

/** The density at each edge. */
export const heights = edges.map(density);
/** A point of strip i is `scales[i]` times an odd integer between −2²⁴ and 2²⁴. */
export const scales = edges.slice(0, STRIPS).map((edge) => edge * 2 ** -24);
/** It is sure to lie under the density if that integer is smaller in size than `limits[i]`. */
export const limits = Int32Array.from(scales, (scale, i) => Math.ceil(edges[i + 1] / scale));
