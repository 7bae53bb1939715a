/** Fetch a Python with uv into a folder of ours, for a machine that has none. Nothing else on the machine changes. */
import { createHash } from "node:crypto";
import * as fs from "node:fs/promises";
import * as path from "node:path";
import { SHOW_LOG, UserError } from "./errors";
import { onPath, pythonIn } from "./interpreter";
import { causeIn, run, type Work, windowsProgram } from "./processes";

export const PYTHON_VERSION = "3.13";

export interface UvRelease {
  archive: string;
  sha256: string;
}

/** For a machine without uv. The sums are those that its makers publish with the release. */
const UV_VERSION = "0.12.9";
const FOR_WINDOWS = {
  archive: "uv-x86_64-pc-windows-msvc.zip",
  sha256: "ddbfcee1ac615a0499f6aa97b5ec8ebdf3ee4a7714a48055ec2ba0030e3cf810",
};
const RELEASES: Record<string, UvRelease> = {
  "win32-x64": FOR_WINDOWS,
  "win32-arm64": FOR_WINDOWS,
  "darwin-x64": {
    archive: "uv-x86_64-apple-darwin.tar.gz",
    sha256: "e1ca175824f1056589ce9908f7631879ebc3c36535b5e63dc06510beb370b4c1",
  },
  "darwin-arm64": {
    archive: "uv-aarch64-apple-darwin.tar.gz",
    sha256: "301f72afaf54060f92da7016cb0115bd077f43a9c8e39c1d8170a0bac80fd398",
  },
  "linux-x64": {
    archive: "uv-x86_64-unknown-linux-musl.tar.gz",
    sha256: "aa4b1f8770910f7c7c543c7acc980e4270e52e70750c996acef813ea1c7c2912",
  },
  "linux-arm64": {
    archive: "uv-aarch64-unknown-linux-musl.tar.gz",
    sha256: "7eb9bf48516448c9db6a9e436d8e747ac9c8a9cac74717160a29918249b080a6",
  },
};

export class FetchedPython {
  constructor(
    private readonly folder: string,
    private readonly release = RELEASES[`${process.platform}-${process.arch}`],
  ) {}

  /** uv unpacks elsewhere and then renames, so a download that broke off leaves no Python here. */
  async find(): Promise<string | undefined> {
    const names = await fs.readdir(this.folder).catch((): string[] => []);
    return names
      .filter((name) => /^cpython-3\.\d+\.\d/.test(name))
      .map((name) => pythonIn(path.join(this.folder, name)))
      .find(Boolean);
  }

  async fetch(work: Work): Promise<string> {
    await fs.mkdir(this.folder, { recursive: true });
    const scratch = await fs.mkdtemp(path.join(this.folder, "uv-"));
    try {
      const uv = (await installedUv(work)) ?? (await this.downloadUv(scratch, work));
      work.onStep(`downloading Python ${PYTHON_VERSION}`);
      // The recorder for Windows is built for x86-64, which Windows on Arm runs too.
      const wanted = process.platform === "win32" ? `cpython-${PYTHON_VERSION}-windows-x86_64-none` : PYTHON_VERSION;
      const options = ["--install-dir", this.folder, "--no-bin", "--no-registry", "--no-cache"];
      // In a workspace, uv would read that project's settings.
      const { ok, output } = await run(uv, ["python", "install", ...options, wanted], work, { cwd: scratch });
      const python = ok && (await this.find());
      if (!python) {
        throw failure(`uv could not fetch Python (${causeIn(output) ?? "it failed"}).`);
      }
      return python;
    } finally {
      await fs.rm(scratch, { recursive: true, force: true, maxRetries: 5 }).catch(() => undefined);
    }
  }

  private async downloadUv(folder: string, work: Work): Promise<string> {
    if (!this.release) {
      throw new UserError("Heatline knows no build of uv for this machine. Install uv or Python yourself.");
    }
    work.onStep("downloading uv");
    const { archive, sha256 } = this.release;
    const host = process.env.UV_INSTALLER_GITHUB_BASE_URL ?? "https://github.com"; // as for uv's own installer
    const bytes = await download(`${host}/astral-sh/uv/releases/download/${UV_VERSION}/${archive}`, work);
    if (createHash("sha256").update(bytes).digest("hex") !== sha256) {
      throw failure("The download of uv does not match its checksum.");
    }
    await fs.writeFile(path.join(folder, archive), bytes);
    // The tar of Windows reads ZIP files too. That archive has no folder at its top, and the others have one.
    const isZip = archive.endsWith(".zip");
    const [tar, options] = isZip ? [windowsProgram("tar"), ["-xf"]] : ["tar", ["--strip-components=1", "-xzf"]];
    if (!(await run(tar, [...options, archive], work, { cwd: folder })).ok) {
      throw new UserError("tar could not unpack uv. Install uv or Python yourself.", SHOW_LOG);
    }
    return path.join(folder, isZip ? "uv.exe" : "uv");
  }
}

/** One from before 0.8 lacks the options that keep it from changing the machine. */
async function installedUv(work: Work): Promise<string | undefined> {
  for (const uv of onPath("uv", process.env)) {
    if ((await run(uv, ["python", "install", "--help"], { ...work, onOutput() {} })).stdout.includes("--no-registry")) {
      return uv;
    }
  }
  return undefined;
}

async function download(address: string, { signal }: Work): Promise<Buffer> {
  try {
    const response = await fetch(address, { signal });
    if (!response.ok) {
      throw new Error(`status ${response.status}`);
    }
    return Buffer.from(await response.arrayBuffer());
  } catch (error) {
    signal.throwIfAborted();
    throw failure(`uv could not be downloaded (${(error as Error).message}).`, error);
  }
}

function failure(problem: string, cause?: unknown): UserError {
  return new UserError(`${problem} Check your connection and try again, or install Python yourself.`, SHOW_LOG, {
    cause,
  });
}
