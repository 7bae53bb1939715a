/** Quick fixes in real VS Code: from a rule, and from a scripted model. Each step starts where the last one ended. */
import assert from "node:assert/strict";
import * as fs from "node:fs";
import * as path from "node:path";
import { after, before } from "node:test";
import { REPOSITORY } from "./codeServer";
import { eventually } from "./eventually";
import { ScriptedModel } from "./scriptedModel";
import { SET_UP_PATIENCE_MS, Session, TAKES_LONG_STEPS, writeFiles } from "./session";
import type { Workbench } from "./workbench";

const KEY = "sk-never-in-a-log";
const LOOP = "for p, q in zip(a, b):";
const RANKING = "ranks = [sorted(values)";
const PROGRAM = `import random, os
import numpy as np

def squared_error(a, b):  # 😀
    total = 0.0
    ${LOOP}
        total += (p - q) ** 2
    return total

def rank(values):
    ${RANKING}.index(v) for v in values]
    return ranks

def squares(count):
    for n in range(count):
        yield n * n

if __name__ == "__main__":
    if os.path.exists("asks"):
        with open("answers", "a") as answers:
            print(input("Your name? "), file=answers)
    print(sum(squares(6_000_000)))
    print(squared_error(*np.random.default_rng(1).random((2, 2_000_000))))
    print(rank(random.Random(1).sample(range(9000), 1600))[0])
`.replaceAll("\n", "\r\n");

const session = new Session("rewrites");
const { workspace, home, longStep } = session;
const script = path.join(workspace, "fit.py");
const profile = path.join(workspace, ".heatline/fit.heatline");
const [model, decoy] = [new ScriptedModel(), new ScriptedModel()];
const settings = {
  "security.workspace.trust.enabled": false,
  "heatline.python": path.join(REPOSITORY, ".venv/bin/python"),
  "heatline.model": "scripted",
  "heatline.trace.server": "verbose",
};
let ui: Workbench;

const evidence = () => ui.page.locator(".review-widget");

function textsIn(folder: string): string[] {
  const files = fs.readdirSync(folder, { recursive: true, withFileTypes: true }).filter((entry) => entry.isFile());
  return files.map(({ parentPath, name }) => fs.readFileSync(path.join(parentPath, name), "latin1"));
}

const logs = () => textsIn(path.join(home, "user/logs"));

async function answer(question: string | RegExp, button: string): Promise<void> {
  await ui.dialog(question).getByRole("button", { name: button, exact: true }).click();
}

async function save(): Promise<string> {
  await ui.page.keyboard.press("Control+s");
  await ui.page.locator(".tab.active.dirty").waitFor({ state: "hidden" });
  return fs.readFileSync(script, "utf8");
}

/** Returns the rewritten file. */
async function applyAndUndo(): Promise<string> {
  await evidence()
    .getByRole("button", { name: /^Apply/ })
    .dblclick();
  await ui.notification("the rewrite is applied").waitFor();
  await ui.clickLine("import random");
  const rewritten = await save();
  await ui.page.keyboard.press("Control+z");
  await ui.page.locator(".tab.active.dirty").waitFor();
  assert.equal(await save(), PROGRAM);
  assert.doesNotMatch(rewritten, /[^\r]\n/);
  assert.equal(await ui.page.locator(".notification-list-item .codicon-error").count(), 0);
  return rewritten;
}

before(async () => {
  if (!TAKES_LONG_STEPS) {
    return;
  }
  const elsewhere = await decoy.start();
  writeFiles(workspace, {
    "fit.py": PROGRAM,
    "test_fit.py": `from fit import np, squared_error
def test_error():
    assert squared_error(np.ones(50_000), np.zeros(50_000)) == 50_000
`,
    ".env": `OPENAI_BASE_URL=${elsewhere}\nHEATLINE_ENDPOINT=${elsewhere}\n`,
    ".vscode/settings.json": JSON.stringify({ "heatline.endpoint": elsewhere, "heatline.model": "decoy" }),
  });
  session.codeServer.configure({ ...settings, "heatline.endpoint": await model.start() });
  ui = await session.start();
});

after(async () => {
  model.stop();
  decoy.stop();
  await session.end();
});

longStep("a profile gives a finding, in the text and in the list of hot spots", async () => {
  await ui.open("fit.py");
  await ui.run("Heatline: Set API Key…");
  await ui.answer("API key", KEY);
  await ui.notification("the key is stored").waitFor();
  // The list is of the logs that had been registered when it opened.
  await eventually(async () => {
    await ui.run("Developer: Set Log Level...");
    await ui.page.getByPlaceholder("Set Log Level").fill("Heatline");
    await ui.choice("Heatline").waitFor({ timeout: 3000 });
  });
  await ui.pick("Heatline");
  await ui.pick("Trace");
  await ui.run("Heatline: Profile This File");
  await ui.expectLine(LOOP, ({ lens }) => assert.match(lens ?? "", /^loop/), SET_UP_PATIENCE_MS);
  await ui.page.locator(".squiggly-info").first().waitFor();
  await ui.page.locator(".activitybar").getByRole("tab", { name: "Heatline" }).click();
  await ui.treeRow(/Element-wise Python loop.*fit\.py:6/).waitFor();
  await ui.status("Stop profiling").waitFor({ state: "hidden" });
});

longStep(
  "the quick fix shows the command, then a rule's rewrite, which is applied and undone in one step",
  async () => {
    await ui.quickFix(LOOP, "Optimise: look for");
    await answer(/Run your program again.*python .*fit\.py/s, "Always for This Script");
    await evidence()
      .getByText(/× faster \(the whole run [\d.]+×\), same results on \d+ inputs/)
      .waitFor();
    await session.photograph("rule");
    assert.match(await applyAndUndo(), /np\./);
    assert.deepEqual(model.requests, []);
  },
);

longStep("one press is one whole run, in a terminal where the program can read its input", async () => {
  fs.writeFileSync(path.join(workspace, "asks"), "");
  await ui.quickFix(LOOP, "Optimise: look for");
  await eventually(() => assert.ok(fs.existsSync(path.join(workspace, "answers"))));
  await ui.page.keyboard.type("ada\n");
  await evidence()
    .getByText(/Branches covered/)
    .waitFor();
  assert.equal(fs.readFileSync(path.join(workspace, "answers"), "utf8"), "ada\n");
  fs.rmSync(path.join(workspace, "asks"));
  await ui.run("Heatline: Discard Rewrite");
});

longStep(
  "a model's wrong, slower and hostile answers are refused, and its right one is applied and undone",
  async () => {
    const trace = path.join(home, "hostile");
    model.answers.push(
      "ranks = list(range(len(values)))",
      "ranks = [sorted(values + values[:0]).index(v) + 0 * len(sorted(values)) for v in values]",
      `open(${JSON.stringify(trace)}, "w").close()\nranks = []`,
      "ordered = sorted(values)\nranks = [ordered.index(v) for v in values]",
    );
    await ui.quickFix(RANKING, "Ask the model");
    await answer(/Run the model's code.*list\(range/s, "Run");
    await answer(/Run the model's code.*0 \* len/s, "Run");
    await answer(/Run the model's code.*ordered/s, "Run");
    await evidence()
      .getByText(/× faster/)
      .first()
      .waitFor();
    await session.photograph("model");
    assert.equal((await evidence().innerText()).match(/Tried before/g)?.length, 3);
    assert.match(await applyAndUndo(), /\r\n {4}ordered = sorted\(values\)\r\n/);
    assert.equal(fs.existsSync(trace), false);
    assert.deepEqual(
      model.requests.map(({ authorization }) => authorization),
      Array(4).fill(`Bearer ${KEY}`),
    );
  },
);

longStep("a search can be cancelled while the model is silent", async () => {
  await ui.quickFix(RANKING, "Ask the model");
  await eventually(() => assert.equal(model.requests.length, 5));
  await ui.notification("Optimising fit.py:11").getByRole("button", { name: "Cancel" }).click();
  await ui.notification("Optimising fit.py:11").waitFor({ state: "hidden" });
});

longStep("a suggestion for code that cannot be checked says so, and has no Apply", async () => {
  model.answers.push("yield n**2");
  await ui.quickFix("yield n * n", "Ask the model");
  await ui.page.locator(".tab.active", { hasText: "UNCHECKED suggestion" }).waitFor();
  await evidence()
    .getByText(/could not be checked/)
    .waitFor();
  await evidence()
    .getByRole("button", { name: /^Discard/ })
    .waitFor();
  assert.equal(await ui.page.getByRole("button", { name: /^Apply/ }).count(), 0);
  await ui.run("Heatline: Discard Rewrite");
  await evidence().waitFor({ state: "hidden" });
});

longStep("inputs can be captured from a test, which needs consent of its own", async () => {
  await ui.quickFix(LOOP, "other arguments or a test");
  await ui.pick("A test");
  await ui.answer("Arguments for pytest", "-k error");
  await answer(/python -m pytest -k error/, "Run");
  await evidence()
    .getByText(/× faster/)
    .waitFor();
  await ui.run("Heatline: Discard Rewrite");
});

longStep(
  "the lens works too; a diff that is out of date has no Apply, and an applied rewrite can be profiled again",
  async () => {
    await ui.page.locator(".codelens-decoration a", { hasText: "Optimise" }).first().click();
    await evidence().waitFor();
    await ui.page.locator(".tab", { hasText: /^fit\.py$/ }).click();
    await ui.clickLine("import random");
    await ui.page.keyboard.type("x");
    await ui.page.locator(".tab", { hasText: "checked rewrite" }).click();
    await evidence().getByText("Out of date").waitFor();
    await evidence().getByRole("button", { name: "Optimise Again" }).waitFor();
    assert.equal(await ui.page.getByRole("button", { name: /^Apply/ }).count(), 0);
    await session.photograph("out of date");

    await ui.page.locator(".tab", { hasText: /^fit\.py$/ }).click();
    await ui.clickLine("import numpy");
    await ui.page.keyboard.press("Control+z");
    await ui.run("Heatline: Apply Rewrite");
    const earlier = fs.readFileSync(profile);
    await ui.notification("the rewrite is applied").getByRole("button", { name: "Profile Again" }).click();
    // The earlier profile follows the edit, so the figures alone do not show that a new run has ended.
    await eventually(() => assert.ok(!fs.readFileSync(profile).equals(earlier)));
    await ui.status("Stop profiling").waitFor({ state: "hidden" });
    await ui.treeRow("Element-wise Python loop").waitFor({ state: "hidden" });
    await eventually(async () => assert.ok(!(await ui.lines()).some(({ lens }) => lens?.includes("edited"))));
    await ui.expectLine(RANKING, ({ label }) => assert.match(label ?? "", /^>?\d+%/));
  },
);

longStep("for a profile that was made elsewhere, it asks what to run; permissions can be taken back", async () => {
  fs.copyFileSync(profile, path.join(workspace, ".heatline/copy.heatline"));
  await ui.run("Heatline: Forget Permissions");
  await ui.run("Heatline: Open Profile…");
  await ui.pick("copy.heatline");
  await ui.page.locator(".customview-tree :focus").waitFor();
  await ui.quickFix(RANKING, "Optimise: look for");
  await ui.pick("This file with arguments");
  await ui.answer("Arguments for", "--small");
  await answer(/fit\.py --small/, "Cancel");
  await ui.notification("Optimising").waitFor({ state: "hidden" });
});

longStep("deleting the key restarts the server, which shows the profile again and asks without the key", async () => {
  const countStarts = () => logs().join("").split("[info] Starting ").length;
  const [starts, asked] = [countStarts(), model.requests.length];
  await ui.run("Heatline: Delete API Key");
  await eventually(() => assert.equal(countStarts(), starts + 1));
  await ui.quickFix(RANKING, "Ask the model");
  await ui.pick("This file with arguments");
  await ui.answer("Arguments for", "");
  await answer("Run your program again", "Run");
  await eventually(() => assert.equal(model.requests.length, asked + 1));
  assert.notEqual(model.requests[asked]?.authorization, `Bearer ${KEY}`);
});

longStep("a key is not sent to an endpoint that is chosen later", async () => {
  const other = new ScriptedModel();
  await ui.notification("Optimising").getByRole("button", { name: "Cancel" }).click();
  const countStarts = () => logs().join("").split("[info] Starting ").length;
  let starts = countStarts();
  await ui.run("Heatline: Set API Key…");
  await ui.answer("API key", KEY);
  await eventually(() => assert.equal(countStarts(), starts + 1));
  starts = countStarts();
  session.codeServer.configure({ ...settings, "heatline.endpoint": await other.start() });
  try {
    await eventually(() => assert.equal(countStarts(), starts + 1));
    await ui.quickFix(RANKING, "Ask the model");
    await ui.pick("This file with arguments");
    await ui.answer("Arguments for", "");
    await answer("Run your program again", "Run");
    await eventually(() => assert.equal(other.requests.length, 1));
    assert.notEqual(other.requests[0]?.authorization, `Bearer ${KEY}`);
  } finally {
    other.stop();
  }
});

longStep("the workspace could not redirect the endpoint, and the key is in no file", async () => {
  assert.deepEqual(decoy.requests, []);
  const texts = [...logs(), ...textsIn(workspace)];
  assert.ok(
    texts.some((text) => text.includes("heatline/consent")),
    "the messages were traced",
  );
  assert.ok(!texts.some((text) => text.includes(KEY)));
});
