/**
 * Sets up the bundled server in a virtual environment of its own.
 *
 * Each attempt gets a new folder, which counts only once it holds a marker. So neither an interrupted attempt nor one
 * in another window can spoil it, and no lock is needed.
 */
import { createHash, randomUUID } from "node:crypto";
import * as fs from "node:fs/promises";
import * as path from "node:path";
import { openSetting, SHOW_LOG, UserError } from "./errors";
import { describePython, type PythonFacts, pythonIn } from "./interpreter";
import { causeIn, run, type Work } from "./processes";

/** Interpreters to try, in order. A later one is asked for only when the earlier ones are unfit. */
type Pythons = AsyncIterable<string | undefined> | string[];

const READY = "ready";
const UNUSED_FOR_MS = 14 * 24 * 3600 * 1000;
const [SOURCE, PURE] = [".tar.gz", "-any.whl"];

/** By the interpreter, whose architecture need not be VS Code's. */
export function choosePackage(
  files: string[],
  { platform, libc }: Pick<PythonFacts, "platform" | "libc">,
): string | undefined {
  const [system, machine] = platform.split("-");
  let suffixes = [PURE, SOURCE];
  if (libc === "glibc") {
    suffixes = [`_${machine}.whl`, SOURCE, PURE];
  } else if (system === "macosx" || platform === "win-amd64") {
    suffixes = [system === "macosx" ? "_universal2.whl" : "-win_amd64.whl", SOURCE, PURE];
  } else if (/^(win32|mingw)/.test(platform)) {
    suffixes = []; // the server's dependencies have no wheels for these
  }
  return suffixes.flatMap((suffix) => files.filter((file) => file.endsWith(suffix)))[0];
}

export class Installer {
  constructor(
    private readonly bundleFolder: string,
    private readonly storageFolder: string,
  ) {}

  /** The interpreter of a finished, working set-up of the bundled version. */
  async findInstalled(): Promise<string | undefined> {
    const { fingerprint } = await this.bundle();
    for (const folder of await this.folders()) {
      const python = pythonIn(folder);
      const isFinished = path.basename(folder).startsWith(fingerprint) && (await exists(path.join(folder, READY)));
      // The Python that the environment was made from may have been upgraded or removed since.
      if (python && isFinished && (await hasHeatline(python))) {
        await fs.utimes(folder, new Date(), new Date());
        return python;
      }
    }
    return undefined;
  }

  async install(pythons: Pythons, work: Work): Promise<string> {
    const { files, fingerprint } = await this.bundle();
    await fs.mkdir(this.storageFolder, { recursive: true });
    const folder = await fs.mkdtemp(path.join(this.storageFolder, `${fingerprint}-`));
    try {
      const { python, file } = await makeEnvironment(folder, pythons, files, work);
      work.onStep("installing packages");
      await installPackage(python, file, work);
      await fs.writeFile(path.join(folder, READY), "");
      await this.removeUnused();
      return python;
    } catch (error) {
      await remove(folder).catch(() => undefined); // a virus scanner may hold a file, and the cause matters more
      throw error;
    }
  }

  private async bundle(): Promise<{ files: string[]; fingerprint: string }> {
    const files = (await list(this.bundleFolder)).sort().map((name) => path.join(this.bundleFolder, name));
    if (!files.length) {
      throw new UserError(
        "This build of Heatline has no server. Reinstall it, or set heatline.serverPath.",
        openSetting("heatline.serverPath"),
      );
    }
    const hash = createHash("sha256");
    for (const file of files) {
      hash.update(await fs.readFile(file));
    }
    return { files, fingerprint: hash.digest("hex").slice(0, 12) };
  }

  private async folders(): Promise<string[]> {
    return (await list(this.storageFolder)).sort().map((name) => path.join(this.storageFolder, name));
  }

  /** Only after a while, since another window may still be running an older version. */
  private async removeUnused(): Promise<void> {
    for (const folder of await this.folders()) {
      const facts = await fs.stat(folder).catch(() => undefined);
      if (facts && Date.now() - facts.mtimeMs > UNUSED_FOR_MS) {
        // Windows refuses to rename a folder that is in use, but would delete half of it.
        const aside = path.join(this.storageFolder, `old-${randomUUID()}`);
        await fs
          .rename(folder, aside)
          .then(() => remove(aside))
          .catch(() => undefined);
      }
    }
  }
}

async function makeEnvironment(folder: string, pythons: Pythons, files: string[], work: Work) {
  let withoutVenv: string | undefined;
  for await (const base of pythons) {
    if (!base) {
      continue;
    }
    work.onStep("making an environment");
    const facts = await describePython(base, work);
    const file = facts?.isRecentEnough && choosePackage(files, facts);
    if (!file) {
      work.onOutput(`${base} is not a working Python 3.10 or newer for which there is a package`);
      continue;
    }
    work.onOutput(`Making ${folder} with ${base}`);
    // The Microsoft Store's Python succeeds, but what it writes into AppData goes elsewhere.
    const python = (await run(base, ["-I", "-m", "venv", "--clear", folder], work)).ok && pythonIn(folder);
    if (python) {
      return { python, file };
    }
    withoutVenv ??= base;
  }
  throw new UserError(
    withoutVenv
      ? `${withoutVenv} could not make a virtual environment. Install its venv module (python3-venv on Debian and Ubuntu), or name another Python in heatline.serverPython.`
      : "No 64-bit Python 3.10 or newer was found, which Heatline's server needs. Install one, or name it in heatline.serverPython.",
    openSetting("heatline.serverPython"),
  );
}

async function installPackage(python: string, file: string, work: Work): Promise<void> {
  // Compiling takes half of the time, and most modules are never imported.
  const options = ["--no-compile", "--no-input", "--no-user", "--disable-pip-version-check", "--retries=2"];
  // An older wheel is better than a newer source: libcst needs Rust to build, and has no new wheels for Intel Macs.
  options.push("--prefer-binary");
  // These would send the packages into the user's own folders.
  const env = { PIP_TARGET: undefined, PIP_PREFIX: undefined, PIP_ROOT: undefined };
  const { ok, output } = await run(python, ["-I", "-m", "pip", "install", ...options, `${file}[all]`], work, { env });
  if (!ok) {
    throw new UserError(
      `pip could not install Heatline's server (${causeIn(output) ?? "pip failed"}). Check that it can reach your package index, and try again.`,
      SHOW_LOG,
    );
  }
  if (!(await hasHeatline(python, work))) {
    throw new UserError(
      "pip installed Heatline's server elsewhere. Remove `target` or `prefix` from its configuration.",
    );
  }
}

const hasHeatline = async (python: string, work?: Work) =>
  (await run(python, ["-I", "-c", "import heatline"], work)).ok;
const list = (folder: string) => fs.readdir(folder).catch((): string[] => []);
const exists = (file: string) => fs.stat(file).then(Boolean, () => false);
const remove = (folder: string) => fs.rm(folder, { recursive: true, force: true, maxRetries: 5 });
