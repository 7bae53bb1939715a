import * as vscode from "vscode";
import { quoteArgument } from "./arguments";
import { findTests } from "./pytests";
import { pytest } from "./targets";
import { rootOf } from "./workspace";

export const PROFILE_TEST = "heatline.profileTest";

const TEST_FILES = { scheme: "file", language: "python", pattern: "**/{test_*,*_test}.py" };

/** They come from the extension, so that opening a test sets up no server. The command takes a `Target`. */
export function registerTestLenses(): vscode.Disposable {
  const changed = new vscode.EventEmitter<void>();
  return vscode.Disposable.from(
    changed,
    vscode.workspace.onDidChangeConfiguration((change) => change.affectsConfiguration("heatline") && changed.fire()),
    vscode.languages.registerCodeLensProvider(TEST_FILES, { onDidChangeCodeLenses: changed.event, provideCodeLenses }),
  );
}

function provideCodeLenses(document: vscode.TextDocument): vscode.CodeLens[] {
  if (!vscode.workspace.getConfiguration("heatline").get("testLens")) {
    return [];
  }
  const [root, file] = [rootOf(document.uri), document.uri.fsPath];
  return findTests(document.getText()).map(({ id, line }) => {
    const target = pytest(root, file, quoteArgument(`${file}::${id}`));
    const command = { title: "Profile test", command: PROFILE_TEST, arguments: [target] };
    return new vscode.CodeLens(document.lineAt(line).range, command);
  });
}
