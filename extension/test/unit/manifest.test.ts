import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { test } from "node:test";
import { contributes, devDependencies, engines } from "../../package.json";
import { ServerCommand, ServerNotification, ServerRequest } from "../../src/protocol";

const commands = contributes.commands.map(({ command }) => command);

test("the extension's commands differ from the server's, which VS Code also registers", () => {
  const shared = Object.values(ServerCommand).filter((command) => commands.includes(command));
  assert.deepEqual(shared, []);
});

test("the compiler knows no API that the oldest supported VS Code lacks", () => {
  assert.equal(`^${devDependencies["@types/vscode"].replace(/\d+$/, "0")}`, engines.vscode);
});

test("the manual names every command, setting and message", () => {
  const manual = readFileSync("../docs/editor.md", "utf8");
  const settings = Object.keys(contributes.configuration.properties);
  const names = [
    ...commands,
    ...settings,
    ...[ServerCommand, ServerNotification, ServerRequest].flatMap(Object.values),
  ];
  const missing = names.filter((name) => !manual.includes(`\`${name}\``));
  assert.deepEqual(missing, []);
});
