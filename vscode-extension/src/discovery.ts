// Finds the `vpto-lsp` command.

import { constants } from "node:fs";
import { access, stat } from "node:fs/promises";
import { homedir } from "node:os";
import * as path from "node:path";
import * as vscode from "vscode";

const COMMAND = "vpto-lsp";

interface PythonApi {
  environments: {
    getActiveEnvironmentPath(resource?: vscode.Uri): { path: string };
    onDidChangeActiveEnvironmentPath: vscode.Event<unknown>;
  };
}

/** Returns the command, or a description of the locations that were searched. */
export async function findServer(): Promise<{ command: string } | { searched: string }> {
  // An untrusted workspace's own value of this setting is withheld by the editor.
  const configured = vscode.workspace.getConfiguration("vpto").get("server.path", "");
  const folders = vscode.workspace.isTrusted ? (vscode.workspace.workspaceFolders ?? []) : [];
  const candidates = configured
    ? named(configured, folders)
    : [
        ...(await inPythonEnvironment(folders[0]?.uri)),
        ...folders.map(({ uri }) => path.join(uri.fsPath, ".venv", "bin", COMMAND)),
        ...onPath(COMMAND),
      ];
  for (const command of candidates) {
    if (await isExecutable(command)) return { command };
  }
  if (configured) return { searched: "where the setting vpto.server.path says" };
  return { searched: vscode.workspace.isTrusted ? "in the Python environment, in .venv or on PATH" : "on PATH" };
}

function named(configured: string, folders: readonly vscode.WorkspaceFolder[]): string[] {
  const name = configured.replace(/^~(?=\/)/, () => homedir());
  if (path.isAbsolute(name)) return [name];
  return name.includes(path.sep) ? folders.map(({ uri }) => path.join(uri.fsPath, name)) : onPath(name);
}

function onPath(name: string): string[] {
  // A relative entry would resolve inside the workspace.
  const folders = (process.env.PATH ?? "").split(path.delimiter).filter((folder) => path.isAbsolute(folder));
  return folders.map((folder) => path.join(folder, name));
}

export async function watchPythonEnvironment(listener: () => unknown): Promise<vscode.Disposable | undefined> {
  return withPython(({ environments }) => environments.onDidChangeActiveEnvironmentPath(listener));
}

/** Where the interpreter of the selected environment may be. */
export async function selectedInterpreters(resource: vscode.Uri | undefined): Promise<string[]> {
  // This is the interpreter, or for some environments their folder.
  const selected = await withPython(({ environments }) => environments.getActiveEnvironmentPath(resource).path);
  return selected && path.isAbsolute(selected) ? [selected, path.join(selected, "bin", "python")] : [];
}

async function inPythonEnvironment(resource: vscode.Uri | undefined): Promise<string[]> {
  return (await selectedInterpreters(resource)).map((python) => path.join(path.dirname(python), COMMAND));
}

/** Undefined if the Python extension is missing or fails, or if the workspace is not trusted. */
async function withPython<Result>(use: (api: PythonApi) => Result): Promise<Result | undefined> {
  const python = vscode.workspace.isTrusted && vscode.extensions.getExtension<PythonApi>("ms-python.python");
  try {
    return python ? use(await python.activate()) : undefined;
  } catch {
    return undefined;
  }
}

async function isExecutable(file: string): Promise<boolean> {
  try {
    await access(file, constants.X_OK);
    return (await stat(file)).isFile();
  } catch {
    return false;
  }
}
