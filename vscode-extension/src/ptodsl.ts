// PTODSL files are checked by running them, which only the user can allow, and only in a trusted workspace.

import { execFile } from "node:child_process";
import { homedir } from "node:os";
import { promisify } from "node:util";
import * as vscode from "vscode";
import type { Middleware } from "vscode-languageclient/node";
import { plain } from "./convert";
import { selectedInterpreters } from "./discovery";
import type { KernelParams } from "./protocol";

const OFFERED = "ptodslOffered";
const OFFER =
  "Turn on vpto.ptodsl.execute to check this file? This file uses PTODSL, so VPTO has to run it and the modules that " +
  "it imports, whenever it is opened or saved. That applies to all trusted workspaces.";
const ALLOW = "Run PTODSL Files";
// An unrelated package has the same name, and no `pto.jit`.
const PROBE = "import sys; del sys.path[0]; from ptodsl import pto; pto.jit";
const PROBE_MILLISECONDS = 30_000;

/** Only successes are kept, since the user may yet install the package. */
const withPtodsl = new Set<string>();

/** A setting's scope is not enough: a workspace can still override it with an object, such as `"vpto.ptodsl": {...}`. */
function userSetting<Value>(name: string): Value | undefined {
  return vscode.workspace.getConfiguration("vpto").inspect<Value>(name)?.globalValue;
}

function mayExecute(): boolean {
  return vscode.workspace.isTrusted && userSetting("ptodsl.execute") === true;
}

/** Empty for the server's default. */
async function interpreter(): Promise<string> {
  const configured = userSetting<string>("ptodsl.python");
  if (configured) return configured;
  for (const python of await selectedInterpreters(vscode.workspace.workspaceFolders?.[0]?.uri)) {
    try {
      if (!withPtodsl.has(python)) {
        await promisify(execFile)(python, ["-c", PROBE], { cwd: homedir(), timeout: PROBE_MILLISECONDS });
      }
      withPtodsl.add(python);
      return python;
    } catch {}
  }
  return "";
}

async function userSettings(): Promise<{ execute: boolean; python: string; ptoas: string }> {
  const python = mayExecute() ? await interpreter() : "";
  return { execute: mayExecute(), python, ptoas: userSetting<string>("build.ptoas") ?? "" };
}

/** Gives the server the user's own values of the settings that run programs. */
export function withUserSettings(middleware: Middleware): Middleware {
  const inner = middleware.workspace?.configuration ?? ((params, token, next) => next(params, token));
  return {
    ...middleware,
    workspace: {
      ...middleware.workspace,
      async configuration(params, token, next) {
        const { ptoas, ...ptodsl } = await userSettings();
        const sections = await inner(params, token, next);
        if (!Array.isArray(sections)) return sections;
        return sections.map((vpto) => {
          // The server also reads dotted names, which a workspace can add to the object `"vpto": {...}`.
          const nested = Object.entries(vpto ?? {}).filter(([name]) => !name.includes("."));
          return { ...Object.fromEntries(nested), build: { ...vpto?.build, ptoas }, ptodsl };
        });
      },
    },
  };
}

/** Replaces the launch arguments that run PTODSL files, so that a workspace's launch.json cannot give them. */
export async function withUserLaunchArguments(given: vscode.DebugConfiguration): Promise<vscode.DebugConfiguration> {
  const { execute: _execute, python: _python, ptoas: _ptoas, ...others } = given;
  const { execute, python, ptoas } = await userSettings();
  return execute ? { ...others, execute, ...(python && { python }), ...(ptoas && { ptoas }) } : others;
}

function notTraced(uri: vscode.Uri): vscode.Diagnostic | undefined {
  return vscode.languages.getDiagnostics(uri).find(({ source, code }) => source === "vpto" && code === "ptodsl-file");
}

/** For a command that finds no kernel in a PTODSL file. */
export function whyNotTraced(params: KernelParams | undefined): string | undefined {
  const message = params && notTraced(vscode.Uri.parse(params.textDocument.uri))?.message.replaceAll("`", "");
  return message && `${plain(message[0]?.toUpperCase() + message.slice(1))}.`;
}

/** Offers the setting once ever, when the server first warns that it has not run a PTODSL file. */
export function offerToExecute(context: vscode.ExtensionContext): void {
  const listener = vscode.languages.onDidChangeDiagnostics(async ({ uris }) => {
    const hasChosen = context.globalState.get(OFFERED) || userSetting("ptodsl.execute") !== undefined;
    if (hasChosen || !vscode.workspace.isTrusted || !uris.some(notTraced)) return;
    listener.dispose();
    await context.globalState.update(OFFERED, true);
    if ((await vscode.window.showInformationMessage(OFFER, ALLOW)) === ALLOW) {
      await vscode.workspace.getConfiguration("vpto").update("ptodsl.execute", true, vscode.ConfigurationTarget.Global);
    }
  });
  context.subscriptions.push(listener);
}
