/** Fetching a Python with the real uv, from a folder and a server of the test's own. */
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { createHash } from "node:crypto";
import { once } from "node:events";
import { existsSync, readdirSync, readFileSync, rmSync } from "node:fs";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import * as path from "node:path";
import { type TestContext, test } from "node:test";
import { FetchedPython } from "../../src/uv";
import { mirrorOf, UV_FOLDER } from "../uvMirror";
import { folderWith } from "./folders";
import { quietWork, setVariables } from "./systems";

const withUv = { skip: (process.platform !== "linux" || !existsSync(UV_FOLDER)) && "it needs Linux and .tools/uv" };

function setUp(t: TestContext, uvFolder?: string) {
  const root = folderWith(t, {
    "python/bin/python3.13": "#!/bin/sh\necho fetched\n",
    "python/lib/python3.13/_sysconfigdata__linux_x86_64-linux-gnu.py":
      "# system configuration generated and used by the sysconfig module\nbuild_time_vars = {}\n",
    "home/.keep": "",
    "old/uv": "#!/bin/sh\necho 'Usage: uv python install'\n",
    "release/uv-folder/uv": `#!/bin/sh\nexec '${UV_FOLDER}/uv' "$@"\n`,
  });
  const mirror = mirrorOf(path.join(root, "python"), root);
  setVariables(t, { ...mirror, HOME: `${root}/home`, PATH: `${uvFolder ?? `${root}/old`}:/usr/bin:/bin` });
  return { root, storage: path.join(root, "storage") };
}

/** Serves a release of uv, and returns its description. */
async function serveUv(t: TestContext, root: string) {
  const archive = "uv-for-test.tar.gz";
  execFileSync("tar", ["-czf", archive, "-C", "release", "uv-folder"], { cwd: root });
  const bytes = readFileSync(path.join(root, archive));
  const server = createServer(({ url }, response) => {
    response.statusCode = /^\/astral-sh\/uv\/releases\/download\/[\d.]+\/uv-for-test/.test(url ?? "") ? 200 : 404;
    response.end(bytes);
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  t.after(() => server.close().closeAllConnections());
  process.env.UV_INSTALLER_GITHUB_BASE_URL = `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
  return { archive, sha256: createHash("sha256").update(bytes).digest("hex") };
}

test("the user's uv fetches a Python into our folder, and changes nothing in the home folder", withUv, async (t) => {
  const { root, storage } = setUp(t, UV_FOLDER);
  const fetched = new FetchedPython(storage);
  assert.equal(await fetched.find(), undefined);
  const python = await fetched.fetch(quietWork());
  assert.equal(execFileSync(python, { encoding: "utf8" }), "fetched\n");
  assert.equal(await fetched.find(), python);
  assert.deepEqual(readdirSync(`${root}/home`), [".keep"]);
});

test("a uv that is too old is passed over for a download, which is not kept", withUv, async (t) => {
  const { root, storage } = setUp(t);
  const python = await new FetchedPython(storage, await serveUv(t, root)).fetch(quietWork());
  assert.equal(execFileSync(python, { encoding: "utf8" }), "fetched\n");
  assert.ok(!readdirSync(storage).some((name) => name.startsWith("uv-")));
});

test("each failure names its cause, and leaves no Python", withUv, async (t) => {
  const { root, storage } = setUp(t);
  const release = await serveUv(t, root);
  const fetchWith = (changes: object, work = quietWork()) =>
    new FetchedPython(storage, { ...release, ...changes }).fetch(work);
  await assert.rejects(fetchWith({ sha256: "0" }), /does not match its checksum/);
  await assert.rejects(fetchWith({ archive: "gone.tar.gz" }), /could not be downloaded \(status 404\)/);
  await assert.rejects(fetchWith({}, quietWork(AbortSignal.abort(new Error("cancelled")))), /cancelled/);
  rmSync(path.join(root, "python.tar.gz"));
  await assert.rejects(fetchWith({}), /uv could not fetch Python \(error: /);
  assert.equal(await new FetchedPython(storage).find(), undefined);
});
