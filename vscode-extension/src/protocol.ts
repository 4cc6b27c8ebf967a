// The server's extensions of LSP, as docs/protocol.md describes them.

import type { DocumentSymbol, Location, Position, Range, TextDocumentIdentifier } from "vscode-languageclient";
import type { TimelineQuery, TimelineResult } from "./profileProtocol";

export type Stage = "authoring" | "lowered";

export interface KernelParams {
  textDocument: TextDocumentIdentifier;
  position: Position;
  /** The kernel's name. It takes precedence over the position, which an edit above may have outdated. */
  kernel?: string;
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
  picked: boolean;
}

export interface Memory {
  space: string;
  capacity: number;
  used: number;
  tiles: { name: string; address: number; size: number; location: Location | null; overflows: boolean }[];
}

export interface MapEntry extends Location {
  line: number;
  calls?: Location[];
}

export interface IrResult {
  text: string;
  stage: Stage;
  version: number | null;
  kernel: Kernel;
  instance: Instance;
  stale: boolean;
  problem: string | null;
  map: MapEntry[];
  memory: Memory[];
  memoryStale: boolean;
}

export interface KernelInstances {
  kernel: Kernel;
  instances: Instance[];
}

/** `rows` by `columns` cells of an array, each of `rowStep` by `columnStep` elements. */
export interface ArrayWindow {
  row: number;
  column: number;
  rows: number;
  columns: number;
  rowStep: number;
  columnStep: number;
}

export interface ArrayResult {
  name: string;
  dtype: string;
  shape: number[];
  rows: number;
  columns: number;
  min: number | null;
  max: number | null;
  mismatches: number;
  undefined: number;
  firstMismatch: [number, number] | null;
  compared: boolean;
  stale?: boolean;
  window?: ArrayWindow & { values: string; marks: string; text?: string[]; expected?: string[] };
}

export interface RunArray {
  name: string;
  dtype: string;
  shape: number[];
  output: boolean;
  mismatches: number;
}

export interface RunResult {
  state: "passed" | "failed" | "refused" | "cancelled";
  arrays?: RunArray[];
}

/** The parameters and the result of each request. */
export interface Requests {
  "textDocument/documentSymbol": [{ textDocument: TextDocumentIdentifier }, DocumentSymbol[]];
  "vpto/ir": [KernelParams & { stage: Stage; instance?: object; compact?: boolean }, IrResult];
  "vpto/inlineIr": [
    { textDocument: TextDocumentIdentifier },
    { version: number; lines: { line: number; text: string }[] },
  ];
  "vpto/logicalLine": [KernelParams, { startLine: number; endLine: number }];
  "vpto/array": [KernelParams & { name: string; window?: ArrayWindow }, ArrayResult];
  "vpto/debugConfiguration": [KernelParams, { program: string; kernel: string }];
  "vpto/instances": [KernelParams, KernelInstances];
  "vpto/pinInstance": [KernelParams & { instance: object | null }, KernelInstances];
  "vpto/timeline": [TimelineQuery & { profile: string }, TimelineResult];
}

export type MessageAction = { title: string } & (
  | { kind: "openSetting"; setting: string }
  | { kind: "showLine"; uri: string; line: number }
  | { kind: "showLog" | "saveAll" }
  | { kind: "command"; command: string; arguments?: unknown[] }
);

export interface ShowMessage {
  type: number;
  message: string;
  actions: MessageAction[];
}

export interface Status {
  state: "idle" | "restarting";
  message?: string;
  failed?: boolean;
}

export const DEBUG_TYPE = "vpto";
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
  | "debug"
  | "profile"
  | "showArrays"
  | "viewVariable"
  | "restart"
  | "showLog"}`;
