import {FITS, Image, type Header} from 'fitsjs-ng';
import type {Maps} from './maps';

const ARCMINUTES: Record<string, number> = {
  deg: 60,
  arcmin: 1,
  arcsec: 1 / 60,
  rad: 10800 / Math.PI,
};
const MICROKELVINS: Record<string, number> = {k: 1e6, mk: 1e3, uk: 1, muk: 1};

/** In arcminutes, from the CD matrix, or from CDELT and the PC matrix. */
function pixelOf(path: string, header: Header): number | undefined {
  const hasMatrix = header.contains('CD1_1') || header.contains('CD1_2');
  if (!hasMatrix && !header.contains('CDELT1')) return undefined;
  const entry = (i: number, j: number) => {
    const unit = header.getString(`CUNIT${i}`) || 'deg';
    const factor = ARCMINUTES[unit.toLowerCase()];
    if (!factor)
      throw new Error(`${path}: CUNIT${i} must be an angle, such as deg, got '${unit}'.`);
    if (hasMatrix) return factor * header.getNumber(`CD${i}_${j}`);
    const step = header.getNumber(`CDELT${i}`, header.getNumber('CDELT1'));
    return factor * step * header.getNumber(`PC${i}_${j}`, Number(i === j));
  };
  const [across, down] = [1, 2].map((j) => Math.hypot(entry(1, j), entry(2, j)));
  if (Math.abs(across / down - 1) < 1e-3) return (across + down) / 2;
  const sides = [across, down].map((side) => `${Number(side.toPrecision(5))}′`).join(' by ');
  throw new Error(`${path} must have square pixels, but its header makes them ${sides}.`);
}

function parseFile(path: string, bytes: Buffer<ArrayBuffer>): FITS {
  try {
    return FITS.fromArrayBuffer(bytes.buffer, {onWarning() {}});
  } catch (cause) {
    throw new Error(`${path} cannot be read as FITS (${(cause as Error).message}).`, {cause});
  }
}

/** The first image of a FITS file, in μK. A third axis counts maps. */
export function readFits(path: string, bytes: Buffer<ArrayBuffer>): Maps {
  const {header, data} = parseFile(path, bytes).hdus.find(({data}) => data instanceof Image) ?? {};
  if (!header || !(data instanceof Image)) {
    throw new Error(
      `${path} holds no uncompressed FITS image. Project a HEALPix map onto a flat patch first.`,
    );
  }
  if (data.naxis.slice(3).some((size) => size > 1)) {
    throw new Error(`${path} must have two axes, or three, but has [${data.naxis.join(', ')}].`);
  }
  if ((data.buffer?.byteLength ?? 0) < data.length) throw new Error(`${path} is cut short.`);
  const unit = header.getString('BUNIT') || 'uK';
  const factor = MICROKELVINS[unit.toLowerCase().replace(/[_ ]?cmb$/, '')];
  if (!factor) throw new Error(`${path}: BUNIT must be K, mK or uK, got '${unit}'.`);
  return {
    count: data.depth,
    height: data.height,
    width: data.width,
    pixel: pixelOf(path, header),
    at: async (index) => Float32Array.from(await data.getFrameAsNumber(index), (v) => v * factor),
  };
}
