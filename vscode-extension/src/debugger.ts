// Starts `vpto-lsp debug`, and completes a launch configuration from the kernel that the user is working on.

import { homedir } from "node:os";
import * as vscode from "vscode";
import { isSameUri, plain } from "./convert";
import type { CurrentKernel } from "./currentKernel";
import { expressionAt } from "./expression";
import { notify, SHOW_PROBLEMS } from "./messages";
import { DEBUG_TYPE, type KernelParams } from "./protocol";
import { withUserLaunchArguments } from "./ptodsl";
import { NO_SERVER, type Server } from "./server";

const HOVER: vscode.EvaluatableExpressionProvider = {
  provideEvaluatableExpression(document, { line, character }) {
    const found = expressionAt(document.lineAt(line).text, character);
    return found && new vscode.EvaluatableExpression(new vscode.Range(line, found[0], line, found[1]));
  },
};

export function activeSession(): vscode.DebugSession | undefined {
  const session = vscode.debug.activeDebugSession;
  return session?.type === DEBUG_TYPE ? session : undefined;
}

export class Debugger {
  private hover: vscode.Disposable | undefined;

  constructor(
    context: vscode.ExtensionContext,
    private readonly server: Server,
    private readonly current: CurrentKernel,
  ) {
    context.subscriptions.push(
      { dispose: () => this.hover?.dispose() },
      // A provider serves every debugger of its language, so ours is there only during our sessions.
      vscode.debug.onDidChangeActiveDebugSession((session) => {
        this.hover?.dispose();
        const isOurs = session?.type === DEBUG_TYPE;
        this.hover = isOurs ? vscode.languages.registerEvaluatableExpressionProvider("python", HOVER) : undefined;
      }),
    );
  }

  /** The server's own executable, so the same trust rules apply. */
  async adapter(): Promise<vscode.DebugAdapterExecutable> {
    const command = await this.server.executable();
    if (!command) throw new Error(NO_SERVER);
    return new vscode.DebugAdapterExecutable(command, ["debug"], { cwd: homedir() });
  }

  /** Debugs the kernel at the cursor, or else one of the file's. */
  async startAtCursor(): Promise<void> {
    const params = await this.kernelAtCursor();
    if (params) await this.start(params);
  }

  async start(params: KernelParams, extra: object = {}): Promise<void> {
    const configuration = await this.configure(params);
    if (!configuration) return;
    // A second session would only compete for the breakpoints and the viewer.
    const active = activeSession();
    if (active) await vscode.debug.stopDebugging(active);
    const folder = vscode.workspace.getWorkspaceFolder(vscode.Uri.parse(params.textDocument.uri));
    await vscode.debug.startDebugging(folder, { ...configuration, ...extra });
  }

  /** Called after variables such as `${file}` are substituted. Undefined cancels the session. */
  async resolve(
    folder: vscode.WorkspaceFolder | undefined,
    launch: vscode.DebugConfiguration,
  ): Promise<vscode.DebugConfiguration | undefined> {
    const given = await withUserLaunchArguments(launch);
    const settings = vscode.workspace.getConfiguration("vpto");
    const uri = this.current.cursor.params?.textDocument.uri;
    const defaults = {
      program: uri && vscode.Uri.parse(uri).fsPath,
      cwd: folder?.uri.fsPath,
      stepLimit: settings.get("run.stepLimit"),
      project: settings.get("project"),
      stopOnEntry: "auto",
    };
    const isActiveFile = (given.program ?? defaults.program) === defaults.program;
    if (!isActiveFile || given.kernel !== undefined || given.line !== undefined) return { ...defaults, ...given };
    const params = await this.kernelAtCursor();
    const configuration = params && (await this.configure(params));
    return configuration && { ...defaults, ...configuration, ...given };
  }

  private async kernelAtCursor(): Promise<KernelParams | undefined> {
    const { params } = this.current.cursor;
    const found = await this.current.instances();
    const file = params && vscode.Uri.parse(params.textDocument.uri);
    if (found && (!file || isSameUri(found.params.textDocument.uri, file))) return found.params;
    const problem = found ? undefined : await this.current.whyNoInstances();
    const kernels = params && !problem ? await this.server.kernels(params.textDocument) : [];
    if (!params || kernels.length === 0) {
      if (!found) notify("info", problem ?? { message: "Open a file with a kernel first." });
      return found?.params;
    }
    const items = kernels.map(({ name, detail, selectionRange }) => ({
      label: plain(name),
      description: plain(detail ?? ""),
      target: { position: selectionRange.start, kernel: name },
    }));
    const picked =
      items.length === 1 ? items[0] : await vscode.window.showQuickPick(items, { title: "Kernel to debug" });
    return picked && { ...params, ...picked.target };
  }

  /** The configuration that repeats the kernel's Run. Tells the user if there is none. */
  private async configure(params: KernelParams): Promise<vscode.DebugConfiguration | undefined> {
    // Run reads the editor's text, of imported files too, but the adapter reads the disk.
    const dirty = vscode.workspace.textDocuments.filter((each) => each.isDirty && each.languageId === "python");
    const saved = await Promise.all(dirty.map((document) => document.isUntitled || document.save()));
    if (saved.includes(false) || vscode.Uri.parse(params.textDocument.uri).scheme === "untitled") {
      const save = { title: "Save", kind: "command", command: "workbench.action.files.save" } as const;
      notify("info", { message: "Save the file first: the debugger reads it from disk.", actions: [save] });
      return undefined;
    }
    const found = await this.server.request("vpto/debugConfiguration", params);
    // Saving may have formatted the file, and so moved the kernel.
    const kernel = (await this.server.request("vpto/instances", params))?.kernel;
    if (!found || !kernel) {
      const message = "Fix the errors in this kernel's decorator and signature first.";
      notify("warning", { message, actions: [SHOW_PROBLEMS] });
      return undefined;
    }
    const line = kernel.selectionRange.start.line + 1;
    return { type: DEBUG_TYPE, request: "launch", name: found.kernel, line, ...found };
  }
}
