/** Runs `action`, and puts `context` before the message of whatever it throws. */
export async function explained<T>(context: string, action: () => T | Promise<T>): Promise<T> {
  try {
    return await action();
  } catch (cause) {
    throw new Error(`${context}: ${(cause as Error).message}`, {cause});
  }
}
