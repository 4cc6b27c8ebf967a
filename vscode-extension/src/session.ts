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
    const onKernel = (action: (place: KernelParams, found: KernelInstances) => unknown) => async () => {
      const place = cursor.place && preview.kernelOr(cursor.place);
      const found = place && (await server.request("vpto/instances", place));
      if (place && found) return action(place, found);
      void vscode.window.showInformationMessage(server.isRunning ? NO_KERNEL : NO_SERVER);
    };

    this.server = server;
    this.cursor = cursor;
    this.commands = {
      "vpto.showIr": () => preview.show(),
      "vpto.switchStage": () => preview.switchStage(),
      "vpto.pickInstance": onKernel((place, found) => instances.pick(place, found)),
      "vpto.diffInstances": onKernel((place, found) => instances.compare(place, found, preview.stage)),
      "vpto.showMemoryMap": () => memoryMap.show(),
      "vpto.toggleInlineIr": () => inlineIr.toggle(),
      "vpto.build": onKernel((place) => vscode.commands.executeCommand(BUILD, place)),
      "vpto.run": onKernel((place) => vscode.commands.executeCommand(RUN, place)),
      "vpto.restart": () => server.restart(),
      "vpto.showLog": () => server.log.show(true),
    };
  }

  run(command: CommandName, place: KernelParams | undefined): unknown {
    if (place) this.cursor.moveTo(place);
    return this.commands[command]();
  }

  stop(): Promise<void> {
    return this.server.stop();
  }
}
