/** Run a helper program to its end, without a shell or a console window. */
import { type ChildProcess, execFile } from "node:child_process";
import * as path from "node:path";

/** Something that takes a while, which the user can watch and cancel. */
export interface Work {
  signal: AbortSignal;
  onStep: (step: string) => void;
  onOutput: (text: string) => void;
}

export interface Ended {
  ok: boolean;
  stdout: string;
  /** Of both streams. */
  output: string;
}

interface Options {
  /** What differs from the inherited variables. `undefined` takes one away. */
  env?: Record<string, string | undefined>;
  cwd?: string;
}

/** If the work is cancelled, it rejects, but only when the program has ended and holds no file open. */
export function run(command: string, args: string[], work?: Work, { env, cwd }: Options = {}): Promise<Ended> {
  return new Promise((resolve, reject) => {
    work?.signal.throwIfAborted();
    const stop = () => child && killTree(child);
    const finish = (ok: boolean, stdout: string, stderr: string) => {
      work?.signal.removeEventListener("abort", stop);
      const output = `${stdout}${stderr}`.trim();
      if (output) {
        work?.onOutput(output);
      }
      return work?.signal.aborted ? reject(work.signal.reason) : resolve({ ok, stdout, output });
    };
    work?.signal.addEventListener("abort", stop);
    const options = { env: changed(env), cwd, maxBuffer: 64 << 20, windowsHide: true };
    let child: ChildProcess | undefined;
    try {
      child = execFile(command, args, options, (error, stdout, stderr) => finish(!error, stdout, stderr));
    } catch (error) {
      finish(false, "", `${command}: ${error}`); // Windows refuses some files at once, such as scripts
    }
  });
}

/** The last line that reports an error, as pip and uv write them. */
export function causeIn(output: string): string | undefined {
  return output
    .split("\n")
    .findLast((line) => /^error/i.test(line))
    ?.trim();
}

/** Windows takes `Path` and `PATH` for one name, but a copy of `process.env` does not. */
export function withOneSpelling<Value>(variables: Record<string, Value>): Record<string, Value> {
  return Object.fromEntries(Object.entries(variables).map(([name, value]) => [spell(name), value]));
}

export const spell = (name: string) => (process.platform === "win32" ? name.toUpperCase() : name);

const changed = (env: Options["env"] = {}) => ({ ...withOneSpelling(process.env), ...withOneSpelling(env) });

/** From its own folder, since PATH may have another program of that name first. */
export function windowsProgram(name: string): string {
  return path.join(process.env.SystemRoot ?? "C:\\Windows", "System32", `${name}.exe`);
}

/** On Windows a program cannot handle its end, and so would leave its children running. */
function killTree(child: ChildProcess): void {
  const kill = () => {
    child.kill();
    // A descendant that lives on would keep these open, and the wait would last as long.
    child.stdout?.destroy();
    child.stderr?.destroy();
  };
  if (process.platform === "win32") {
    execFile(windowsProgram("taskkill"), ["/pid", `${child.pid}`, "/t", "/f"], { windowsHide: true }, kill);
  } else {
    kill();
  }
}
