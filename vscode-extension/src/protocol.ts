// The server's extensions of LSP, as docs/protocol.md describes them.

import type { Location, Position, Range, TextDocumentIdentifier } from "vscode-languageclient";

export type Stage = "authoring" | "lowered";

export interface KernelParams {
  textDocument: TextDocumentIdentifier;
  position: Position;
}

export interface Kernel {
  name: string;
  range: Range;
  selectionRange: Range;
}

export interface Instance {
  label: string;
  value: object;
  shown: boolean;
  pinned: boolean;
}

export interface Memory {
  space: string;
  capacity: number;
  used: number;
  tiles: { name: string; address: number; size: number; location: Location | null }[];
}

export interface IrResult {
  text: string;
  stage: Stage;
  version: number | null;
  kernel: Kernel;
  instance: Instance;
  stale: boolean;
  problem: string | null;
  map: { line: number; uri: string; range: Range }[];
  memory: Memory[];
}

export interface KernelInstances {
  kernel: Kernel;
  instances: Instance[];
}

/** The parameters and the result of each request. */
export interface Requests {
  "vpto/ir": [KernelParams & { stage: Stage; instance?: object; compact?: boolean }, IrResult];
  "vpto/inlineIr": [
    { textDocument: TextDocumentIdentifier },
    { version: number; lines: { line: number; text: string }[] },
  ];
  "vpto/instances": [KernelParams, KernelInstances];
  "vpto/pinInstance": [KernelParams & { instance: object | null }, KernelInstances];
}

export interface Status {
  state: "idle" | "restarting";
  message?: string;
}

export const BUILD = "vpto.server.build";
export const OPEN_ARTEFACT = "vpto.server.openArtefact";
export const RUN = "vpto.server.run";

export type CommandName = `vpto.${
  | "showIr"
  | "switchStage"
  | "pickInstance"
  | "diffInstances"
  | "showMemoryMap"
  | "toggleInlineIr"
  | "build"
  | "run"
  | "restart"
  | "showLog"}`;
