/** A folder from which the real uv installs a Python, in place of its makers' server. */
import { execFileSync } from "node:child_process";
import { writeFileSync } from "node:fs";
import * as path from "node:path";
import { pathToFileURL } from "node:url";

export const TOOLS = path.resolve(__dirname, "../../../.tools");
export const UV_FOLDER = path.join(TOOLS, "uv/bin");

/** `prefix` has a Python 3.13 for Linux. Returns the variables that send uv here. */
export function mirrorOf(prefix: string, folder: string): Record<string, string> {
  const [archive, catalogue] = [path.join(folder, "python.tar.gz"), path.join(folder, "catalogue.json")];
  const options = ["--exclude=site-packages/*", "--exclude=__pycache__", "--exclude=*.a", "-I", "gzip -1"];
  execFileSync("tar", [...options, "-cf", archive, "-C", path.dirname(prefix), path.basename(prefix)]);
  const arch = { family: process.arch === "arm64" ? "aarch64" : "x86_64", variant: null };
  const version = { major: 3, minor: 13, patch: 0, prerelease: "", variant: null };
  const entry = {
    name: "cpython",
    os: "linux",
    libc: "gnu",
    arch,
    ...version,
    url: pathToFileURL(archive),
    sha256: null,
  };
  writeFileSync(catalogue, JSON.stringify({ python: entry }));
  // With the second one, not even a mistake downloads uv.
  return { UV_PYTHON_DOWNLOADS_JSON_URL: catalogue, UV_INSTALLER_GITHUB_BASE_URL: "file:///nowhere" };
}
