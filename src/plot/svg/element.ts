export type Attributes = Record<string, string | number | undefined>;
export type XY = readonly [x: number, y: number];

/** Characters that XML cannot hold, even escaped. */
const ILLEGAL = /[^\t\n\r\u0020-\ud7ff\ue000-\ufffd\u{10000}-\u{10ffff}]/gu;
const ENTITIES: Record<string, string> = {
  '&': 'amp',
  '<': 'lt',
  '>': 'gt',
  '"': 'quot',
  "'": '#39',
};

export function escapeXml(text: string): string {
  return text.replace(ILLEGAL, '\ufffd').replace(/[&<>"']/g, (mark) => `&${ENTITIES[mark]};`);
}

const rounded = (value: number) => String(Math.round(value * 100) / 100);

/** An element. Attribute values are escaped here; `content` must be markup already. */
export function element(name: string, attributes: Attributes, content = ''): string {
  const pairs = Object.entries(attributes).map(([key, value]) => {
    if (value === undefined) return '';
    return ` ${key}="${typeof value === 'number' ? rounded(value) : escapeXml(value)}"`;
  });
  return `<${name}${pairs.join('')}${content ? `>${content}</${name}>` : '/>'}`;
}

/** Path data through points given in pixels. */
export function pathThrough(points: readonly XY[]): string {
  return points.map(([x, y], i) => `${i ? 'L' : 'M'}${rounded(x)},${rounded(y)}`).join('');
}
