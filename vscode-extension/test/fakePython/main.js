// The part of the Python extension's API that we use. Its command selects the interpreter that the test names.
// Its debugger only says that it was chosen.

const vscode = require("vscode");

exports.activate = () => {
  const changed = new vscode.EventEmitter();
  let selected = { path: "python" };
  vscode.commands.registerCommand("fakePython.select", () => {
    selected = { path: process.env.FAKE_PYTHON_INTERPRETER };
    changed.fire(selected);
  });
  vscode.debug.registerDebugConfigurationProvider("debugpy", {
    resolveDebugConfiguration: () => void vscode.window.showInformationMessage("Python's debugger was chosen"),
  });
  return {
    environments: { getActiveEnvironmentPath: () => selected, onDidChangeActiveEnvironmentPath: changed.event },
  };
};
