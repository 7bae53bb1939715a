import type { TestContext } from "node:test";

/** Only the name of the system changes, and not how paths are spelled. */
export function pretendSystem(t: TestContext, system: NodeJS.Platform): void {
  const real = process.platform;
  Object.defineProperty(process, "platform", { value: system });
  t.after(() => Object.defineProperty(process, "platform", { value: real }));
}
