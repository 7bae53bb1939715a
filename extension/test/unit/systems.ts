import type { TestContext } from "node:test";
import type { Work } from "../../src/processes";

/** Only the name of the system changes, and not how paths are spelled. */
export function pretendSystem(t: TestContext, system: NodeJS.Platform): void {
  const real = process.platform;
  Object.defineProperty(process, "platform", { value: system });
  t.after(() => Object.defineProperty(process, "platform", { value: real }));
}

/** Changes variables of this process until the test ends. */
export function setVariables(t: TestContext, variables: Record<string, string>): void {
  for (const [name, value] of Object.entries(variables)) {
    const before = process.env[name];
    process.env[name] = value;
    t.after(() => (before === undefined ? delete process.env[name] : Object.assign(process.env, { [name]: before })));
  }
}

export const quietWork = (signal = new AbortController().signal): Work => ({ signal, onStep() {}, onOutput() {} });

export const onPosix = { skip: process.platform === "win32" && "it needs links or shell scripts" };
