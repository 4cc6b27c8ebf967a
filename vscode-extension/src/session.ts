// Everything that runs once a kernel is open, and the commands that reach it.

import * as vscode from "vscode";
import { Cursor } from "./cursor";
import { InlineIr } from "./inlineIr";
import { Instances } from "./instances";
import { MemoryMap } from "./memoryMap";
import { Preview } from "./preview";
import { BUILD, type CommandName, type KernelInstances, type KernelParams, RUN } from "./protocol";
import { Server } from "./server";

const NO_KERNEL = "Put the cursor in a kernel first.";
const NO_SERVER = "vpto-lsp is not running. Click VPTO in the status bar to start it.";

export class Session {
  private readonly server: Server;
  private readonly cursor: Cursor;
  private readonly commands: Record<CommandName, () => unknown>;

  constructor(context: vscode.ExtensionContext) {
    const server = new Server(context);
    const cursor = new Cursor(context);
    const preview = new Preview(context, server, cursor);
    const instances = new Instances(context, server);
    const memoryMap = new MemoryMap(context, server, cursor);
    const inlineIr = new InlineIr(context, server);
    /** Acts on the kernel under the cursor, or says why it cannot. */
    const onKernel = (action: (params: KernelParams, found: KernelInstances) => unknown) => async () => {
      const params = cursor.params && preview.kernelOr(cursor.params);
      const found = params && (await server.request("vpto/instances", params));
      if (params && found) return action(params, found);
      void vscode.window.showInformationMessage(server.isRunning ? NO_KERNEL : NO_SERVER);
    };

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
      "vpto.restart": () => server.restart(),
      "vpto.showLog": () => server.log.show(true),
    };
  }

  run(command: CommandName, params: KernelParams | undefined): unknown {
    if (params) this.cursor.moveTo(params);
    return this.commands[command]();
  }

  stop(): Promise<void> {
    return this.server.stop();
  }
}
