/** Profile a notebook's cell in its own kernel, through `%%heatline`. Only VS Code's notebook API is used. */
import * as fs from "node:fs/promises";
import * as path from "node:path";
import * as vscode from "vscode";
import { button, SAVE_AS, UserError } from "./errors";
import type { Server } from "./server";
import { rootOf } from "./workspace";

const CELL_MAGIC = /^\s*%%/;

export async function profileCell(server: Server, argument: unknown): Promise<void> {
  const cell = chosenCell(argument);
  const { uri } = cell.notebook;
  if (uri.scheme !== "file") {
    throw new UserError("Only a notebook on disk can be profiled.", SAVE_AS);
  }
  if (CELL_MAGIC.test(cell.document.getText())) {
    throw new UserError("This cell has a %% magic already. Take that away, and profile it again.");
  }
  await loadMagic(cell);
  const file = path.join(rootOf(uri), ".heatline", `${path.parse(uri.fsPath).name}.heatline`);
  const before = await savedAt(file);
  await runWithFirstLine(cell, `%%heatline -o ${file.includes('"') ? `'${file}'` : `"${file}"`}`);
  if ((await savedAt(file)) === before) {
    throw new UserError("The kernel saved no profile on this machine. The cell's output says why.");
  }
  await server.openProfile(file);
}

/** A cell's own menu passes it; the palette does not. */
function chosenCell(argument: unknown): vscode.NotebookCell {
  const editor = vscode.window.activeNotebookEditor;
  const given = (argument as vscode.NotebookCell | undefined)?.document && (argument as vscode.NotebookCell);
  const cell = given ?? editor?.notebook.getCells(editor.selection)[0];
  if (cell?.document.languageId !== "python") {
    throw new UserError("No Python cell is selected. Click the one to profile.");
  }
  return cell;
}

/** Code reaches a kernel only as a cell, so this one is there for a moment. */
async function loadMagic({ notebook, index }: vscode.NotebookCell): Promise<void> {
  const data = new vscode.NotebookCellData(vscode.NotebookCellKind.Code, "%load_ext heatline", "python");
  await change((edit) => edit.set(notebook.uri, [vscode.NotebookEdit.insertCells(index, [data])]));
  const loader = notebook.cellAt(index);
  try {
    await run(loader);
    if (!loader.executionSummary?.success) {
      throw new UserError(
        "The kernel could not load Heatline. Install Heatline in it, or choose another.",
        button("Select Kernel", "notebook.selectKernel"),
      );
    }
  } finally {
    if (loader.index >= 0) {
      await change((edit) => edit.set(notebook.uri, [vscode.NotebookEdit.deleteCells(rangeOf(loader))]));
    }
  }
}

/** The cell itself is run, so that it gets the output. */
async function runWithFirstLine(cell: vscode.NotebookCell, line: string): Promise<void> {
  const { document } = cell;
  await change((edit) => edit.insert(document.uri, new vscode.Position(0, 0), `${line}\n`));
  try {
    await run(cell);
  } finally {
    if (!document.isClosed && document.lineAt(0).text === line) {
      await change((edit) => edit.delete(document.uri, document.lineAt(0).rangeIncludingLineBreak));
    }
  }
}

async function change(describe: (edit: vscode.WorkspaceEdit) => void): Promise<void> {
  const edit = new vscode.WorkspaceEdit();
  describe(edit);
  if (!(await vscode.workspace.applyEdit(edit))) {
    throw new UserError("The notebook cannot be edited. Open a copy that can.");
  }
}

function run(cell: vscode.NotebookCell): Thenable<unknown> {
  const { start, end } = rangeOf(cell);
  return vscode.commands.executeCommand("notebook.cell.execute", {
    ranges: [{ start, end }],
    document: cell.notebook.uri,
  });
}

const rangeOf = ({ index }: vscode.NotebookCell) => new vscode.NotebookRange(index, index + 1);
const savedAt = async (file: string) => (await fs.stat(file).catch(() => undefined))?.mtimeMs;
