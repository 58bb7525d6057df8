import fs from 'node:fs';
import {parse} from 'npyjs';

/** What the shipped model was trained on: pixels, and degrees, along a side. */
export const [SIZE, FIELD] = [256, 20];

const MAX_GIGABYTES = 1.5;

export interface Maps {
  count: number;
  at(index: number): Float32Array;
}

function readArray(path: string) {
  const stats = fs.statSync(path, {throwIfNoEntry: false});
  if (!stats?.isFile()) throw new Error(`${path} is not a file.`);
  if (stats.size > MAX_GIGABYTES * 2 ** 30) {
    throw new Error(`${path} is over ${MAX_GIGABYTES} GB. Split its maps between several files.`);
  }
  try {
    return parse(new Uint8Array(fs.readFileSync(path)).buffer);
  } catch (cause) {
    throw new Error(
      `${path} cannot be read as a whole .npy file (${(cause as Error).message}). ` +
        "Write it with np.save(path, maps.astype('<f4')).",
      {cause},
    );
  }
}

/** The maps of a NumPy file, checked for their shape, their type and pixels that are not finite. */
export function readMaps(path: string): Maps {
  const {data, shape, dtype, fortranOrder} = readArray(path);
  if (dtype !== 'f4' && dtype !== 'f8') {
    throw new Error(`${path} must hold float32 or float64, got NumPy's type ${dtype}.`);
  }
  const [count, height, width, ...more] = shape.length === 2 ? [1, ...shape] : shape;
  if (!(count >= 1) || height !== SIZE || width !== SIZE || more.length > 0) {
    throw new Error(
      `${path} must have the shape [${SIZE}, ${SIZE}] or [N, ${SIZE}, ${SIZE}], got [${shape.join(', ')}].`,
    );
  }
  const values = data as Float32Array | Float64Array;
  if (values.length < count * SIZE ** 2) {
    throw new Error(
      `${path} is cut short: it has ${values.length} of its ${count * SIZE ** 2} pixels.`,
    );
  }
  const [byMap, byRow, byColumn] = fortranOrder ? [1, count, count * SIZE] : [SIZE ** 2, SIZE, 1];
  const at = (index: number) =>
    new Float32Array(SIZE ** 2).map((_, pixel) => {
      const [row, column] = [Math.floor(pixel / SIZE), pixel % SIZE];
      const value = values[index * byMap + row * byRow + column * byColumn];
      if (Number.isFinite(Math.fround(value))) return value;
      throw new Error(
        `${path}: map ${index} has ${value} at row ${row}, column ${column}. Masked maps cannot be used.`,
      );
    });
  return {count, at};
}
