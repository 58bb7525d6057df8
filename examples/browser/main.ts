import {GRID, METHODS, type Fit, type Method, type Point, type Task, type Update} from './messages';

const element = <T extends Element>(id: string) => document.querySelector<T>(`#${id}`)!;
const plot = element<SVGSVGElement>('plot');
const menu = element<HTMLSelectElement>('method');
const {width, height} = plot.viewBox.baseVal;

/** Two clusters with a gap between them, the second noisier than the first. */
const examplePoints = () =>
  Array.from({length: 60}, (_, i): Point => {
    const x = i < 30 ? -0.8 + i / 60 : 0.25 + (i - 30) / 60;
    return [x, 0.45 * Math.sin(4 * x) + (i < 30 ? 0.05 : 0.22) * Math.sin(i * i)];
  });

const toPixels = ([x, y]: Point) => `${((1 + x) * width) / 2},${((1 - y) * height) / 2}`;
const draw = (id: string, path: string) => element(id).setAttribute('d', path);
const through = (points: Point[]) => `M${points.map(toPixels).join('L')}`;

function drawFit(fit?: Fit): void {
  const edge = (fit: Fit, std: number[], reach: number) =>
    GRID.map((x, i): Point => [x, fit.mean[i] + reach * std[i]]);
  for (const band of ['total', 'aleatoric', 'epistemic'] as const) {
    draw(
      band,
      fit ? through([...edge(fit, fit[band], 1.96), ...edge(fit, fit[band], -1.96).reverse()]) : '',
    );
  }
  draw('mean', fit ? through(edge(fit, fit.total, 0)) : '');
}

const worker = new Worker(new URL('./worker.ts', import.meta.url), {type: 'module'});
let task: Task = {id: 0, method: 'flipout', points: []};

function start(change: Partial<Task>): void {
  task = {...task, ...change, id: task.id + 1};
  draw('points', task.points.map((point) => `M${toPixels(point)}h0`).join(''));
  element('status').textContent = 'Training…';
  worker.postMessage(task);
}

worker.onmessage = ({data}: MessageEvent<Update>) => {
  if (data.id !== task.id) return;
  element('status').textContent = data.status;
  drawFit(data.fit);
};
worker.onerror = ({message}) =>
  (element('status').textContent = `Training could not start. ${message ?? ''}`);

plot.onclick = ({clientX, clientY}) => {
  const box = plot.getBoundingClientRect();
  const point: Point = [
    (2 * (clientX - box.left)) / box.width - 1,
    1 - (2 * (clientY - box.top)) / box.height,
  ];
  start({points: [...task.points, point]});
};
menu.append(...Object.entries(METHODS).map(([value, label]) => new Option(label, value)));
menu.onchange = () => start({method: menu.value as Method});
element<HTMLButtonElement>('clear').onclick = () => start({points: []});
element<HTMLButtonElement>('example').onclick = () => start({points: examplePoints()});
start({points: examplePoints()});
