// The part of the Python extension's API that we use. Its command selects the interpreter that the test names.
// Its debugger only says that it was chosen. Two more commands start basedpyright, and put questions to the editor.

const { readFileSync, writeFileSync } = require("node:fs");
const vscode = require("vscode");
const { LanguageClient, TransportKind } = require("vscode-languageclient/node");

const inFolder = (name) => vscode.Uri.joinPath(vscode.workspace.workspaceFolders[0].uri, name);

async function startServer() {
  const client = new LanguageClient(
    "basedpyright",
    { module: process.env.BASEDPYRIGHT, transport: TransportKind.ipc },
    { documentSelector: [{ scheme: "file", language: "python" }] },
  );
  await client.start();
}

/** Runs each `[command, file, ...arguments]` of questions.json. An argument that is a list is a position or a range. */
async function answer() {
  const answers = [];
  for (const [command, file, ...rest] of JSON.parse(readFileSync(inFolder("questions.json").fsPath, "utf8"))) {
    const { uri } = await vscode.workspace.openTextDocument(inFolder(file));
    const values = rest.map((it) =>
      !Array.isArray(it) ? it : new (it.length > 2 ? vscode.Range : vscode.Position)(...it),
    );
    answers.push(await vscode.commands.executeCommand(`vscode.${command}`, uri, ...values).then(undefined, String));
  }
  writeFileSync(
    inFolder("answers.json").fsPath,
    JSON.stringify(answers, function (key, value) {
      return this[key] instanceof vscode.MarkdownString ? this[key].value : value;
    }),
  );
}

exports.activate = () => {
  const changed = new vscode.EventEmitter();
  let selected = { path: "python" };
  vscode.commands.registerCommand("fakePython.select", () => {
    selected = { path: process.env.FAKE_PYTHON_INTERPRETER };
    changed.fire(selected);
  });
  vscode.commands.registerCommand("fakePython.startServer", startServer);
  vscode.commands.registerCommand("fakePython.answer", answer);
  vscode.debug.registerDebugConfigurationProvider("debugpy", {
    resolveDebugConfiguration: () => void vscode.window.showInformationMessage("Python's debugger was chosen"),
  });
  return {
    environments: { getActiveEnvironmentPath: () => selected, onDidChangeActiveEnvironmentPath: changed.event },
  };
};
