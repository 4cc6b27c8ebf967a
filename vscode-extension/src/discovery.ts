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

/** Returns the command, or a message that says how to get one. */
export async function findServer(): Promise<{ command: string } | { problem: string }> {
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
  return { problem: configured ? whyNotAt(configured, candidates) : whyNotFound() };
}

function whyNotAt(configured: string, candidates: string[]): string {
  const remedy = "Correct the setting vpto.server.path, or clear it.";
  if (!configured.includes(path.sep)) return `${remedy} ${configured} is not on PATH.`;
  if (candidates.length === 0) return `${remedy} ${configured} is relative, which needs a trusted workspace folder.`;
  return `${remedy} ${candidates.join(" or ")} is not an executable file.`;
}

function whyNotFound(): string {
  if (process.platform === "win32") {
    return "Open this folder over WSL or SSH, and install vpto-lsp there. It has no Windows build.";
  }
  const places = vscode.workspace.isTrusted ? "in the Python environment, in .venv or on PATH" : "on PATH";
  return `Run "pip install ." in a checkout of vpto-lsp, or set vpto.server.path. vpto-lsp was not found ${places}.`;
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
