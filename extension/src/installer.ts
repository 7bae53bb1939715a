/**
 * Sets up the bundled server in a virtual environment of its own.
 *
 * Each attempt gets a new folder, which counts only once it holds a marker. So neither an interrupted attempt nor one
 * in another window can spoil it, and no lock is needed.
 */
import { execFile } from "node:child_process";
import { createHash } from "node:crypto";
import * as fs from "node:fs/promises";
import * as path from "node:path";
import { openSetting, SHOW_LOG, UserError } from "./errors";
import { pythonIn } from "./interpreter";

export interface Installation {
  /** Interpreters to try, in order. */
  pythons: string[];
  signal: AbortSignal;
  onStep: (step: string) => void;
  onOutput: (text: string) => void;
}

const READY = "ready";
const UNUSED_FOR_MS = 14 * 24 * 3600 * 1000;
const WHEEL_ARCHITECTURES: Record<string, string> = { x64: "x86_64", arm64: "aarch64" };
const VERSION_CHECK = "import sys; sys.exit(sys.version_info < (3, 10))";

/** The native recorder is for Linux with glibc. There the source distribution builds it, if no wheel has it. */
export function choosePackage(files: string[], platform: string, architecture: string): string | undefined {
  const [native, source, pure] = [`_${WHEEL_ARCHITECTURES[architecture]}.whl`, ".tar.gz", "-any.whl"];
  const suffixes = platform === "linux" ? [native, source, pure] : [pure, source];
  return suffixes.flatMap((suffix) => files.filter((file) => file.endsWith(suffix)))[0];
}

export class Installer {
  constructor(
    private readonly bundleFolder: string,
    private readonly storageFolder: string,
  ) {}

  /** The interpreter of a finished, working set-up of the bundled version. */
  async findInstalled(): Promise<string | undefined> {
    const { fingerprint } = await this.bundledPackage();
    for (const folder of await this.folders()) {
      const python = pythonIn(folder);
      const isFinished = path.basename(folder).startsWith(fingerprint) && (await exists(path.join(folder, READY)));
      // The Python that the environment was made from may have been upgraded or removed since.
      if (python && isFinished && (await run(python, ["-c", "import heatline"])).ok) {
        await fs.utimes(folder, new Date(), new Date());
        return python;
      }
    }
    return undefined;
  }

  async install(installation: Installation): Promise<string> {
    const { file, fingerprint } = await this.bundledPackage();
    await fs.mkdir(this.storageFolder, { recursive: true });
    const folder = await fs.mkdtemp(path.join(this.storageFolder, `${fingerprint}-`));
    try {
      installation.onStep("making an environment");
      const python = await makeEnvironment(folder, installation);
      installation.onStep("installing packages");
      await installPackage(python, file, installation);
      await fs.writeFile(path.join(folder, READY), "");
      await this.removeUnused();
      return python;
    } catch (error) {
      await remove(folder);
      throw error;
    }
  }

  private async bundledPackage(): Promise<{ file: string; fingerprint: string }> {
    // VS Code tells its own target without glibc in the same way.
    const platform = (await exists("/etc/alpine-release")) ? "alpine" : process.platform;
    const name = choosePackage(await list(this.bundleFolder), platform, process.arch);
    if (!name) {
      throw new UserError(
        "This build of Heatline has no server. Reinstall it, or set heatline.serverPath.",
        openSetting("heatline.serverPath"),
      );
    }
    const file = path.join(this.bundleFolder, name);
    const hash = createHash("sha256").update(await fs.readFile(file));
    return { file, fingerprint: hash.digest("hex").slice(0, 12) };
  }

  private async folders(): Promise<string[]> {
    return (await list(this.storageFolder)).sort().map((name) => path.join(this.storageFolder, name));
  }

  /** Only after a while, since another window may still be running an older version. */
  private async removeUnused(): Promise<void> {
    for (const folder of await this.folders()) {
      const facts = await fs.stat(folder).catch(() => undefined);
      if (facts && Date.now() - facts.mtimeMs > UNUSED_FOR_MS) {
        await remove(folder).catch(() => undefined);
      }
    }
  }
}

async function makeEnvironment(folder: string, installation: Installation): Promise<string> {
  let withoutVenv: string | undefined;
  for (const base of new Set(installation.pythons)) {
    if (!(await run(base, ["-c", VERSION_CHECK], installation)).ok) {
      installation.onOutput(`${base} is not a working Python 3.10 or newer`);
      continue;
    }
    installation.onOutput(`Making ${folder} with ${base}`);
    const python = (await run(base, ["-m", "venv", "--clear", folder], installation)).ok && pythonIn(folder);
    if (python) {
      return python;
    }
    withoutVenv ??= base;
  }
  throw new UserError(
    withoutVenv
      ? `Python's venv module is missing in ${withoutVenv}. Install it (python3-venv on Debian and Ubuntu), or name another Python in heatline.serverPython.`
      : "No Python 3.10 or newer was found, which Heatline's server needs. Install one, or name it in heatline.serverPython.",
    openSetting("heatline.serverPython"),
  );
}

async function installPackage(python: string, file: string, installation: Installation): Promise<void> {
  // Compiling takes half of the time, and most modules are never imported.
  const options = ["--no-compile", "--no-input", "--no-user", "--disable-pip-version-check", "--retries=2"];
  // An older wheel is better than a newer source: libcst needs Rust to build, and has no new wheels for Intel Macs.
  options.push("--prefer-binary");
  const { ok, output } = await run(python, ["-m", "pip", "install", ...options, `${file}[all]`], installation);
  if (!ok) {
    const cause = output.split("\n").findLast((line) => /^error/i.test(line)) ?? "pip failed";
    throw new UserError(
      `pip could not install Heatline's server (${cause.trim()}). Check that it can reach your package index, and try again.`,
      SHOW_LOG,
    );
  }
  if (!(await run(python, ["-c", "import heatline"], installation)).ok) {
    throw new UserError(
      "pip installed Heatline's server elsewhere. Remove `target` or `prefix` from its configuration.",
    );
  }
}

function run(python: string, args: string[], installation?: Installation): Promise<{ ok: boolean; output: string }> {
  // These would send the packages into the user's own folders.
  const env = { ...process.env, PIP_TARGET: undefined, PIP_PREFIX: undefined, PIP_ROOT: undefined };
  const signal = installation?.signal;
  return new Promise((resolve, reject) => {
    execFile(python, ["-I", ...args], { env, signal, maxBuffer: 64 << 20 }, (error, stdout, stderr) => {
      const output = `${stdout}${stderr}`.trim();
      if (output) {
        installation?.onOutput(output);
      }
      if (signal?.aborted) {
        reject(signal.reason);
      } else {
        resolve({ ok: !error, output });
      }
    });
  });
}

const list = (folder: string) => fs.readdir(folder).catch((): string[] => []);
const exists = (file: string) => fs.stat(file).then(Boolean, () => false);
const remove = (folder: string) => fs.rm(folder, { recursive: true, force: true, maxRetries: 5 });
