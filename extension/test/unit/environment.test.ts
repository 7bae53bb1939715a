import assert from "node:assert/strict";
import { delimiter } from "node:path";
import { type TestContext, test } from "node:test";
import { type Changes, type Inherited, programEnvironment } from "../../src/environment";
import { folderWith } from "./folders";
import { pretendSystem } from "./systems";

function environment(t: TestContext, text: string, ofLaunch: Changes = {}, inherited: Inherited = {}) {
  return programEnvironment(`${folderWith(t, { ".env": text })}/.env`, ofLaunch, inherited);
}

const list = (...folders: string[]) => folders.join(delimiter);

test("a value is read as the Python extension reads it", async (t) => {
  const values = {
    "abc#123": "abc#123",
    "http://h/#/x # too": "http://h/#/x # too",
    "  a=b  ": "a=b",
    "'one\\ntwo'": "one\ntwo",
    "C:\\new": "C:\\new",
    '"open': '"open',
    "${KNOWN}/${UNSET}/$KNOWN": "yes//$KNOWN",
    "\\${KNOWN} \\$5": "${KNOWN} $5",
    "${UNSET:-default}": "${UNSET:-default}",
    "": "",
  };
  for (const [written, value] of Object.entries(values)) {
    const text = `\ufeff# A=comment\r\n\r\nA =${written}\r\nnot an assignment\r\n`;
    assert.deepEqual(await environment(t, text, {}, { KNOWN: "yes" }), { A: value });
  }
});

test("search paths add up, and other variables replace one another", async (t) => {
  const inherited = { PATH: list("/usr/bin", "/bin"), PYTHONPATH: "outer", A: "outer" };
  assert.deepEqual(
    await environment(t, "PATH=/opt/x\nPYTHONPATH=src\nA=file", { PYTHONPATH: "lib", A: "launch" }, inherited),
    {
      PATH: list("/opt/x", "/usr/bin", "/bin"),
      PYTHONPATH: list("src", "lib", "outer"),
      A: "launch",
    },
  );
  assert.deepEqual(await environment(t, list("PATH=/opt/x", "${PATH}"), { PYTHONPATH: null }, inherited), {
    PATH: list("/opt/x", "/usr/bin", "/bin"),
    PYTHONPATH: null,
  });
});

test("on Windows a name's case does not count", async (t) => {
  pretendSystem(t, "win32");
  assert.deepEqual(await environment(t, "path=x\nA=${PATH}", {}, { Path: "system" }), {
    PATH: list("x", "system"),
    A: "x",
  });
});

test("a file in another encoding is refused with its cause, unless only a comment differs", async (t) => {
  await assert.rejects(environment(t, Buffer.from("A=1", "utf16le").toString()), /^Error: \.env is not in UTF-8/);
  await assert.rejects(environment(t, Buffer.from("A=1\nB=café", "latin1").toString()), /is not in UTF-8/);
  assert.deepEqual(await environment(t, Buffer.from("# a=café\nA=1", "latin1").toString()), { A: "1" });
});
