export function accelerate(): void {}
