/** Seconds of processor time, which other work on the machine disturbs less than it does the clock. */
export async function timed<T>(action: () => Promise<T>): Promise<[T, number]> {
  const start = process.cpuUsage();
  const result = await action();
  const {user, system} = process.cpuUsage(start);
  return [result, Math.round((user + system) / 1e4) / 100];
}
