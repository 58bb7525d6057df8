export const magnitude = (value: number) => Math.floor(Math.log10(Math.abs(value)) + 1e-9);

export function percent(share: number): string {
  return `${Number((100 * share).toPrecision(6))}%`;
}

const withMinus = (value: string | number) => String(value).replace('-', '−');

export function powerOfTen(exponent: number): string {
  return `10^{${withMinus(exponent)}}`;
}

/** `value` rounded to a multiple of 10^`place`, in units of 10^`exponent`. */
export function digitsOf(value: number, place: number, exponent: number): string {
  const multiple = Math.round(value / 10 ** place);
  return withMinus((multiple * 10 ** (place - exponent)).toFixed(Math.max(exponent - place, 0)));
}

/** The power of ten to factor out of numbers up to `largest`, shown to 10^`place`; often 0. */
export function commonExponent(largest: number, place: number): number {
  const top = Math.max(magnitude(largest), place);
  return (top >= 5 && place >= 1) || (top <= -3 && place <= -5) ? top : 0;
}

/** A number on its own, as a label, without trailing zeros. */
export function formatValue(value: number, significant = 6): string {
  const [digits, power] = Number(value.toPrecision(significant)).toExponential().split('e');
  const place = Number(power) - (digits.split('.')[1]?.length ?? 0);
  const exponent = commonExponent(value, place);
  return exponent ? `${withMinus(digits)}×${powerOfTen(exponent)}` : digitsOf(value, place, 0);
}
