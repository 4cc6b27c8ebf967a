// Everything that runs once a kernel is open, and the commands that reach it.

import * as vscode from "vscode";
import { ArrayViewer } from "./arrayViewer";
import { CurrentKernel } from "./currentKernel";
import { Cursor } from "./cursor";
import { activeSession, Debugger } from "./debugger";
import { InlineIr } from "./inlineIr";
import { Instances } from "./instances";
import { MemoryMap } from "./memoryMap";
import { notify, RUN_ACTION, runAction } from "./messages";
import { Preview } from "./preview";
import { BUILD, type CommandName, type KernelInstances, type KernelParams, RUN } from "./protocol";
import { offerToExecute } from "./ptodsl";
import { RunArrays } from "./runArrays";
import { Server } from "./server";
import { StopArrays, type Variable } from "./stopArrays";
import { Timeline } from "./timeline";

const NO_KERNEL = "Put the cursor in a kernel first.";

/** A code lens passes its kernel, and the debugger's views their variable. A title bar button passes only a URI. */
export type CommandArgument = KernelParams | { variable: Variable } | vscode.Uri | undefined;

function isKernel(argument: CommandArgument): argument is KernelParams {
  return argument !== undefined && "textDocument" in argument;
}

export class Session {
  readonly debug: Debugger;
  private readonly server: Server;
  private readonly cursor: Cursor;
  private readonly commands: Record<CommandName, (argument: CommandArgument) => unknown>;

  constructor(context: vscode.ExtensionContext) {
    const server = new Server(context);
    const cursor = new Cursor(context);
    const current = new CurrentKernel(context, server, cursor);
    const preview = new Preview(context, server, current);
    const instances = new Instances(context, server);
    const memoryMap = new MemoryMap(context, current);
    const inlineIr = new InlineIr(context, server);
    const timeline = new Timeline(context, server);
    const debug = new Debugger(context, server, current);
    const arrays = new ArrayViewer(context, server, new RunArrays(context, server, debug), new StopArrays(context));
    /** Acts on the current kernel, or says why it cannot. */
    const onKernel = (action: (params: KernelParams, found: KernelInstances) => unknown) => async () => {
      const found = await current.instances();
      if (found) return action(found.params, found.result);
      notify("info", (await current.whyNoInstances()) ?? { message: NO_KERNEL });
    };

    const showRun = onKernel((params, found) => arrays.showRun(params, found));

    context.subscriptions.push(vscode.commands.registerCommand(RUN_ACTION, runAction));
    offerToExecute(context);
    this.debug = debug;
    this.server = server;
    this.cursor = cursor;
    this.commands = {
      "vpto.showIr": () => preview.show(),
      "vpto.switchStage": () => preview.switchStage(),
      "vpto.pickInstance": onKernel((params, found) => instances.pick(params, found)),
      "vpto.diffInstances": onKernel((params, found) => instances.compare(params, found, preview.stage)),
      "vpto.showMemoryMap": () => memoryMap.show(),
      "vpto.toggleInlineIr": () => inlineIr.toggle(),
      "vpto.build": onKernel((params) => vscode.commands.executeCommand(BUILD, params)),
      "vpto.run": onKernel((params) => vscode.commands.executeCommand(RUN, params)),
      "vpto.profile": onKernel((params) => timeline.run(params)),
      "vpto.debug": () => debug.startAtCursor(),
      "vpto.showArrays": (argument) => (activeSession() && !isKernel(argument) ? arrays.showStop() : showRun()),
      "vpto.viewVariable": (argument) => argument && "variable" in argument && arrays.showStop(argument.variable),
      "vpto.restart": () => server.restart(),
      "vpto.showLog": () => server.log.show(true),
    };
  }

  run(command: CommandName, argument: CommandArgument): unknown {
    if (isKernel(argument)) this.cursor.moveTo(argument);
    return this.commands[command](argument);
  }

  stop(): Promise<void> {
    return this.server.stop();
  }
}
