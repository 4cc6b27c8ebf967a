// The part of the Python extension's API that we use. Its command selects the interpreter that the test names.

const vscode = require("vscode");

exports.activate = () => {
  const changed = new vscode.EventEmitter();
  let selected = { path: "python" };
  vscode.commands.registerCommand("standIn.select", () => {
    selected = { path: process.env.STAND_IN_INTERPRETER };
    changed.fire(selected);
  });
  return {
    environments: { getActiveEnvironmentPath: () => selected, onDidChangeActiveEnvironmentPath: changed.event },
  };
};
