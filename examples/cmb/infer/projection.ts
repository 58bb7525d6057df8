// What a FITS header says of a map's pixels on the sky (Calabretta and Greisen 2002).
import {cross, deviation, mean} from 'd3-array';
import type {Header} from 'fitsjs-ng';
import {WEIGHED_SHARE} from './cut-out';

const RADIAN = 10800 / Math.PI;
const ARCMINUTES: [RegExp, number][] = [
  [/^deg(ree)?s?$/i, 60],
  [/^arc.?min(ute)?s?$/i, 1],
  [/^arc.?sec(ond)?s?$/i, 1 / 60],
  [/^rad(ian)?s?$/i, RADIAN],
];

/** Uneven pixels blur the acoustic peaks. A gnomonic map of 20° is about the worst that was checked. */
const MAX_SCATTER = 0.011;

/** From a point of the map's plane, in radians, to one in space. */
type Projection = (x: number, y: number) => number[];

const zenithal =
  (angleAt: (radius: number) => number): Projection =>
  (x, y) => {
    const [angle, turn] = [angleAt(Math.hypot(x, y)), Math.atan2(y, x)];
    return [Math.sin(angle) * Math.cos(turn), Math.sin(angle) * Math.sin(turn), Math.cos(angle)];
  };

const PROJECTIONS: Record<string, Projection> = {
  TAN: zenithal(Math.atan),
  SIN: zenithal(Math.asin),
  ARC: zenithal((radius) => radius),
  STG: zenithal((radius) => 2 * Math.atan(radius / 2)),
  ZEA: zenithal((radius) => 2 * Math.asin(radius / 2)),
  CAR: (x, y) => [Math.cos(y) * Math.cos(x), Math.cos(y) * Math.sin(x), Math.sin(y)],
};

/** The projection's name, which is empty for a flat map, and the axis of latitude. */
function typeOf(path: string, header: Header): {name: string; latitude: number} {
  const type = header.getString('CTYPE1').toUpperCase();
  if (/^(RA|DEC|.LON|.LAT)-*$/.test(type)) {
    throw new Error(
      `${path}: CTYPE1 is '${type}', which names no projection. Give one, as in 'RA---TAN', or ` +
        'remove CTYPE1 from a flat map.',
    );
  }
  const name = /^(?:RA|DEC|.{4})-+(.+)/.exec(type)?.[1] ?? '';
  const latitude = /^(DEC|.LAT)/.test(type) ? 1 : 2;
  const refuse = (what: string) => {
    throw new Error(
      `${path} is in the ${name} projection${what}. Reproject it to ZEA, around its own centre.`,
    );
  };
  if (name && !(name in PROJECTIONS))
    refuse(`, and only ${Object.keys(PROJECTIONS).join(', ')} are handled`);
  const parameter = header.keys().find((key) => /^PV[12]_/.test(key) && header.get(key) !== 0);
  if (name && parameter) refuse(` with the parameter ${parameter}, which is not handled`);
  if (name === 'CAR' && header.getNumber(`CRVAL${latitude}`) !== 0) {
    refuse(` with a CRVAL${latitude} that is not 0, which programs read in two ways`);
  }
  return {name, latitude};
}

/** The step on the plane for a pixel along each axis, in arcminutes, if the header gives one. */
function stepsOf(path: string, header: Header): number[][] | undefined {
  const has = (pattern: RegExp) => header.keys().some((key) => pattern.test(key));
  const [hasCd, hasPc] = [has(/^CD[12]_[12]$/), has(/^PC([12]_[12]|00[12]00[12])$/)];
  if (!hasCd && !hasPc && !has(/^CDELT[12]$/)) return undefined;
  const scale = (i: number) =>
    header.getNumber(`CDELT${i}`, hasPc ? 1 : header.getNumber(`CDELT${3 - i}`));
  const angle = (header.getNumber('CROTA2') * Math.PI) / 180;
  const entry = (i: number, j: number) => {
    if (hasCd && !hasPc) return header.getNumber(`CD${i}_${j}`);
    if (!hasPc) return scale(j) * (i === j ? Math.cos(angle) : (i - j) * Math.sin(angle));
    const older = header.getNumber(`PC00${i}00${j}`, Number(i === j));
    return scale(i) * header.getNumber(`PC${i}_${j}`, older);
  };
  const units = [1, 2].map((i) => {
    const unit = header.getString(`CUNIT${i}`) || header.getString(`CUNIT${3 - i}`) || 'deg';
    const found = ARCMINUTES.find(([pattern]) => pattern.test(unit));
    if (!found) throw new Error(`${path}: CUNIT${i} must be an angle, such as deg, got '${unit}'.`);
    return found[1];
  });
  return [1, 2].map((j) => [1, 2].map((i) => units[i - 1] * entry(i, j)));
}

/** The header's pixel size, and the mean size on the sky of pixels that are said to have some size. */
export function readProjection(path: string, header: Header) {
  const [{name, latitude}, given] = [typeOf(path, header), stepsOf(path, header)];
  const [across, down] = given ?? [
    [1, 0],
    [0, 1],
  ];
  const stated = Math.sqrt(Math.abs(across[0] * down[1] - across[1] * down[0]));
  const project = PROJECTIONS[name] ?? ((x, y) => [x, y]);
  const sides = [1, 2].map((i) => header.getNumber(`NAXIS${i}`));
  const origin = sides.map((side, i) => header.getNumber(`CRPIX${i + 1}`, (side + 1) / 2));

  function onSky(pixel: number): number {
    const at = (place: number[]) => {
      const [u, v] = place.map((p, i) => ((p - origin[i]) * pixel) / stated / RADIAN);
      const plane = [0, 1].map((i) => u * across[i] + v * down[i]);
      return project(plane[2 - latitude], plane[latitude - 1]);
    };
    const length = ([column, row]: number[], turn: number) => {
      const [from, to] = [at([column, row]), at([column + Math.cos(turn), row + Math.sin(turn)])];
      return RADIAN * Math.hypot(...from.map((value, i) => value - to[i]));
    };
    const [columns, rows] = sides.map((side) =>
      Array.from(
        {length: 16},
        (_, i) => (side + 1) / 2 + WEIGHED_SHARE * side * ((i + 0.5) / 16 - 0.5),
      ),
    );
    const turns = [0, 1, 2, 3].map((i) => (i * Math.PI) / 4);
    const logs = cross(cross(columns, rows), turns, length).map(Math.log);
    const scatter = logs.every(Number.isFinite) ? deviation(logs)! : Infinity;
    if (scatter <= MAX_SCATTER) return Number(Math.exp(mean(logs)!).toPrecision(7));
    const middle = sides.map((side) => side / 2);
    const shape = [0, Math.PI / 2].map((turn) => `${Number(length(middle, turn).toPrecision(4))}′`);
    throw new Error(
      `${path} must have square pixels of one size, but ${name ? `the ${name} projection` : 'its header'} ` +
        `makes them ${shape.join(' by ')} in the middle, and their widths scatter by ` +
        `${(100 * scatter).toFixed(1)}%, where ${(100 * MAX_SCATTER).toFixed(1)}% is the limit. Reproject a smaller ` +
        'part of it to ZEA, around its own centre.',
    );
  }
  return {pixel: given && stated, onSky, isProjected: name !== ''};
}
