// Tables of Marsaglia and Tsang's (2000) ziggurat: 256 strips of equal area under exp(−x²/2).
export const STRIPS = 256;
export const TAIL_START = 3.6541528853610088;
const STRIP_AREA = 0.00492867323399;

/** Strip i spans |x| < edges[i], and lies wholly under the density for |x| < edges[i + 1]. */
export const edges = new Float64Array(STRIPS + 1);
export const density = (x: number): number => Math.exp(-0.5 * x * x);

edges[0] = STRIP_AREA / density(TAIL_START);
edges[1] = TAIL_START;
for (let i = 1; i < STRIPS - 1; i++) {
  edges[i + 1] = Math.sqrt(-2 * Math.log(STRIP_AREA / edges[i] + density(edges[i])));
}

/** The density at each edge. */
export const heights = /* @__PURE__ */ edges.map(density);
