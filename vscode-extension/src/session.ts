// Everything that runs once a kernel is open, and the commands that reach it.

import type * as vscode from "vscode";
import { Cursor } from "./cursor";
import { InlineIr } from "./inlineIr";
import { Instances, outsideKernel } from "./instances";
import { MemoryMap } from "./memoryMap";
import { Preview } from "./preview";
import { BUILD, type CommandName, type KernelParams, RUN } from "./protocol";
import { Server } from "./server";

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
    const atCursor = (action: (place: KernelParams) => unknown) => () =>
      cursor.place ? action(cursor.place) : outsideKernel();

    this.server = server;
    this.cursor = cursor;
    this.commands = {
      "vpto.showIr": () => preview.show(),
      "vpto.switchStage": () => preview.switchStage(),
      "vpto.pickInstance": atCursor((place) => instances.pick(preview.kernelOr(place))),
      "vpto.diffInstances": atCursor((place) => instances.compare(preview.kernelOr(place), preview.stage)),
      "vpto.showMemoryMap": () => memoryMap.show(),
      "vpto.toggleInlineIr": () => inlineIr.toggle(),
      "vpto.build": atCursor((place) => server.execute(BUILD, place)),
      "vpto.run": atCursor((place) => server.execute(RUN, place)),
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
