// The connection to the server: starting it, its status item and its log.

import { setTimeout as sleep } from "node:timers/promises";
import * as vscode from "vscode";
import {
  type DocumentSymbol,
  MessageType,
  type Middleware,
  State,
  SymbolKind,
  type TextDocumentIdentifier,
} from "vscode-languageclient/node";
import { Client, traceChannel } from "./client";
import { Coexistence } from "./coexistence";
import { findServer, watchPythonEnvironment } from "./discovery";
import { notify, RESTART, SHOW_LOG } from "./messages";
import {
  BUILD,
  type KernelParams,
  type MessageAction,
  OPEN_ARTEFACT,
  type Requests,
  RUN,
  type RunResult,
  type ShowMessage,
  type Status,
} from "./protocol";
import { withUserSettings } from "./ptodsl";

export const NO_SERVER = "Click VPTO in the status bar to start the server. vpto-lsp is not running.";

const SET_PATH: MessageAction = { title: "Set Path", kind: "openSetting", setting: "vpto.server.path" };
const SEVERITIES: Record<number, "error" | "warning"> = {
  [MessageType.Error]: "error",
  [MessageType.Warning]: "warning",
};
// How long a restart waits for a server that is still starting. A wrong program may never answer.
const START_GRACE_MILLISECONDS = 5000;
const SOURCES = ["file", "untitled"].flatMap((scheme) => [
  { scheme, language: "python" },
  { scheme, language: "vpto" },
]);
const LOOKS = {
  starting: ["$(sync~spin)", "The server is starting"],
  running: ["$(check)", "The server is running"],
  stopped: ["$(error)", "The server is not running"],
} as const;

export class Server {
  readonly log = vscode.window.createOutputChannel("VPTO", { log: true });
  private readonly item = vscode.window.createStatusBarItem("vpto.status", vscode.StatusBarAlignment.Right);
  private readonly settled = new vscode.EventEmitter<void>();
  /** Fires when the server has finished analysing a change, and when it stops, so that views can refresh. */
  readonly onDidSettle = this.settled.event;
  private readonly changed = new vscode.EventEmitter<void>();
  /** Also fires right after an edit, for the views that need not wait for every instance to be checked. */
  readonly onDidChange = this.changed.event;
  /** Why the server cannot answer. */
  problem: string | undefined;
  /** The instances that the user picked. Each new server is given them. */
  private pins: unknown[] = [];
  private readonly ran = new vscode.EventEmitter<{ params: KernelParams; result: RunResult }>();
  readonly onDidRun = this.ran.event;
  private readonly coexistence: Coexistence;
  private client: Client | undefined;
  private command: string | undefined;
  private watching: vscode.Disposable | undefined;
  private launched: Promise<void> = Promise.resolve();
  private supersede = () => {};

  constructor(context: vscode.ExtensionContext) {
    this.item.name = "VPTO";
    this.coexistence = new Coexistence(context);
    context.subscriptions.push(
      this.log,
      this.item,
      this.settled,
      this.changed,
      this.ran,
      this.onDidSettle(() => this.changed.fire()),
      vscode.workspace.onDidChangeTextDocument(({ document, contentChanges }) => {
        // The client must send the edit first.
        if (document.languageId === "python" && contentChanges.length > 0) setImmediate(() => this.changed.fire());
      }),
      { dispose: () => this.watching?.dispose() },
      vscode.workspace.onDidGrantWorkspaceTrust(() => this.restart()),
      vscode.workspace.onDidChangeConfiguration((change) => {
        if (change.affectsConfiguration("vpto.server.path")) void this.restart();
      }),
    );
    void this.restart();
  }

  get isRunning(): boolean {
    return this.client?.isRunning() ?? false;
  }

  /** Restarts run one after another, so that there is never a second server. */
  restart(): Promise<void> {
    this.supersede();
    const superseded = new Promise<void>((resolve) => {
      this.supersede = resolve;
    });
    this.launched = this.launched
      .then(() => {
        this.show("starting");
        return this.stop();
      })
      .then(() => this.launch(superseded));
    return this.launched;
  }

  async stop(): Promise<void> {
    const client = this.client;
    this.client = this.command = undefined;
    this.coexistence.attach(undefined);
    await client?.dispose().catch((error) => this.log.warn(`The server did not stop cleanly: ${error}`));
  }

  /** Null outside a kernel, and while there is no server. */
  async request<Method extends keyof Requests>(
    method: Method,
    params: Requests[Method][0],
  ): Promise<Requests[Method][1] | null> {
    await this.launched;
    try {
      return this.client?.isRunning() ? await this.client.sendRequest(method, params) : null;
    } catch (error) {
      this.log.warn(`${method}: ${error}`);
      return null;
    }
  }

  /** The kernels of a file, without its procedures. */
  async kernels(textDocument: TextDocumentIdentifier): Promise<DocumentSymbol[]> {
    const symbols = await this.request("textDocument/documentSymbol", { textDocument });
    return (symbols ?? []).filter(({ kind }) => kind === SymbolKind.Function);
  }

  /** The command that the server was started with. */
  async executable(): Promise<string | undefined> {
    await this.launched;
    return this.command;
  }

  /** Another Python environment may hold another server, or another `ptodsl`. */
  private async restartIfMoved(): Promise<void> {
    await this.launched;
    const found = await findServer();
    if ("command" in found && found.command !== this.command) await this.restart();
    else if (this.isRunning)
      await this.client?.sendNotification("workspace/didChangeConfiguration", { settings: null });
  }

  private async launch(superseded: Promise<void>): Promise<void> {
    this.watching ??= await watchPythonEnvironment(() => this.restartIfMoved());
    const found = await findServer();
    if ("problem" in found) return this.failToStart(found.problem);
    this.command = found.command;
    this.log.info(`Starting ${found.command}`);
    const middleware = this.reportingRuns(vscode.workspace.isTrusted ? REVEALING_ARTEFACTS : BUILDING_NOTHING);
    const client = new Client(found.command, {
      documentSelector: [...SOURCES, { scheme: "file", pattern: "**/*.mlir" }],
      initializationOptions: () => ({
        commands: ["vpto.showIr", "vpto.pickInstance", "vpto.debug", "vpto.showArrays", "vpto.profile"],
        diagnostics: "push",
        status: true,
        messageActions: true,
        userSettings: true,
        pins: this.pins,
      }),
      outputChannel: this.log,
      traceOutputChannel: traceChannel(this.log),
      middleware: withUserSettings({ ...middleware, ...this.coexistence.middleware }),
    });
    client.onDidChangeState(({ newState }) => {
      if (client !== this.client) return;
      this.coexistence.attach(newState === State.Running ? client : undefined);
      this.show(newState === State.Running ? "running" : newState === State.Starting ? "starting" : "stopped");
    });
    client.onNotification("vpto/status", ({ state, message, failed }: Status) => {
      // An edit may have given a file its first kernel.
      this.coexistence.offerCallHierarchy();
      this.show(state === "idle" ? "running" : failed ? "stopped" : "starting", message);
    });
    client.onNotification("vpto/showMessage", (shown: ShowMessage) => notify(SEVERITIES[shown.type] ?? "info", shown));
    client.onNotification("vpto/pins", ({ pins }: { pins: unknown[] }) => {
      this.pins = pins;
    });
    this.client = client;
    // The client itself restarts a server that crashes later.
    const started = client.start().catch((error) => {
      if (client !== this.client) return;
      this.log.error(`${error}`);
      const remedy = "See the log, and reinstall vpto-lsp or set vpto.server.path.";
      this.failToStart(`${remedy} ${found.command} did not start.`, SHOW_LOG);
    });
    await Promise.race([started, superseded.then(() => sleep(START_GRACE_MILLISECONDS))]);
  }

  private reportingRuns(middleware: Middleware): Middleware {
    return {
      ...middleware,
      executeCommand: async (command, args, next) => {
        const result = await middleware.executeCommand?.(command, args, next);
        if (command === RUN && result) this.ran.fire({ params: args[0], result });
        return result;
      },
    };
  }

  private show(state: keyof typeof LOOKS, detail?: string): void {
    const [icon, tooltip] = LOOKS[state];
    this.item.text = `${icon} VPTO`;
    this.item.tooltip = detail ?? tooltip;
    this.item.command = state === "stopped" ? "vpto.restart" : "vpto.showLog";
    this.item.show();
    this.problem = state === "running" ? undefined : (detail ?? (state === "stopped" ? NO_SERVER : `${tooltip}.`));
    this.settled.fire();
  }

  private failToStart(message: string, ...more: MessageAction[]): void {
    this.log.error(message);
    this.show("stopped", message);
    notify("error", { message, actions: [SET_PATH, { ...RESTART, title: "Try Again" }, ...more] });
  }
}

const REVEALING_ARTEFACTS: Middleware = {
  async executeCommand(command, args, next) {
    const result = await next(command, args);
    if (command === BUILD && result?.artefact) await next(OPEN_ARTEFACT, args);
    return result;
  },
};

const BUILDING_NOTHING: Middleware = {
  executeCommand: (command, args, next) => (command === BUILD ? undefined : next(command, args)),
  provideCodeLenses: async (document, token, next) =>
    (await next(document, token))?.filter((lens) => lens.command?.command !== BUILD),
  workspace: {
    async configuration(params, token, next) {
      const sections = await next(params, token);
      return Array.isArray(sections) ? sections.map((vpto) => ({ ...vpto, build: { onSave: false } })) : sections;
    },
  },
};
