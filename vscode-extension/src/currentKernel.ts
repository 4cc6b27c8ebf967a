// The kernel that the views show and the commands act on: the one at the cursor or, between kernels, the last one.

import * as vscode from "vscode";
import { renamed } from "./convert";
import { afterEdit, type Cursor } from "./cursor";
import { type Notice, RESTART, SHOW_LOG, SHOW_PROBLEMS } from "./messages";
import type { IrResult, Kernel, KernelInstances, KernelParams, MessageAction, Stage } from "./protocol";
import { whyNotTraced } from "./ptodsl";
import type { Server } from "./server";

/** `params` has the kernel's name, so it stays valid when lines are inserted above. */
export interface Found<Result> {
  params: KernelParams;
  result: Result;
}

const OPEN_PTODSL_SETTINGS: MessageAction = { title: "Open Setting", kind: "openSetting", setting: "vpto.ptodsl" };

export function byName({ textDocument }: KernelParams, kernel: Kernel): KernelParams {
  return { textDocument, position: kernel.selectionRange.start, kernel: kernel.name };
}

export class CurrentKernel {
  private readonly changed = new vscode.EventEmitter<void>();
  /** Fires when another kernel may be current, or its results may have changed. */
  readonly onDidChange = this.changed.event;
  /** The views that show it. While none is visible, a command needs the cursor in a kernel. */
  readonly views: { isVisible: boolean }[] = [];
  private last: KernelParams | undefined;

  constructor(
    context: vscode.ExtensionContext,
    private readonly server: Server,
    readonly cursor: Cursor,
  ) {
    context.subscriptions.push(
      this.changed,
      cursor.onDidMove(() => this.changed.fire()),
      server.onDidChange(() => this.changed.fire()),
      vscode.workspace.onDidChangeTextDocument((edit) => {
        this.last = afterEdit(this.last, edit);
      }),
      vscode.workspace.onDidRenameFiles((event) => {
        this.last &&= { ...this.last, textDocument: { uri: renamed(this.last.textDocument.uri, event) } };
      }),
    );
  }

  /** Why there is no current kernel, if there was one or the server is down. */
  get problem(): string | undefined {
    const name = this.last?.kernel || "The kernel";
    return (
      this.server.problem ?? whyNotTraced(this.cursor.params) ?? (this.last && `${name} is no longer in an open file.`)
    );
  }

  async ir(options: { stage: Stage; compact?: boolean }): Promise<Found<IrResult> | undefined> {
    // A request would wait for a server that is starting, and the view would not be marked meanwhile.
    if (this.server.problem) return undefined;
    return this.find((params) => this.server.request("vpto/ir", { ...params, ...options }), true);
  }

  instances(): Promise<Found<KernelInstances> | undefined> {
    return this.find((params) => this.server.request("vpto/instances", params), this.isShown);
  }

  /** Why `instances` found nothing, unless the cursor is simply outside every kernel. */
  async whyNoInstances(): Promise<Notice | undefined> {
    if (this.server.problem) return { message: this.server.problem, actions: [RESTART, SHOW_LOG] };
    const notTraced = whyNotTraced(this.cursor.params);
    if (notTraced) return { message: notTraced, actions: [OPEN_PTODSL_SETTINGS] };
    const ask = (params: KernelParams) => this.server.request("vpto/ir", { ...params, stage: "authoring" });
    const problem = (await this.find(ask, this.isShown))?.result.problem;
    if (problem) return { message: `Fix this kernel first: ${problem}`, actions: [SHOW_PROBLEMS] };
    const name = this.cursor.params?.kernel;
    return name ? { message: `Open the file of ${name} again. It is no longer in an open file.` } : undefined;
  }

  private get isShown(): boolean {
    return this.views.some(({ isVisible }) => isVisible);
  }

  private async find<Result extends { kernel: Kernel }>(
    request: (params: KernelParams) => Promise<Result | null>,
    orLast: boolean,
  ): Promise<Found<Result> | undefined> {
    const at = async (params: KernelParams | undefined) => {
      const result = params && (await request(params));
      return params && result ? { params: byName(params, result.kernel), result } : undefined;
    };
    const { params } = this.cursor;
    const found = await at(params);
    if (found) this.last = found.params;
    // A lens names its kernel, and no other will do. In a file that was not traced, the cursor may well be in one.
    const isBetweenKernels = params?.kernel === undefined && !whyNotTraced(params);
    return found ?? (orLast && isBetweenKernels ? at(this.last) : undefined);
  }
}
