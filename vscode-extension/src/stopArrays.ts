// The arrays of the debug session: those of each frame at a stop, and the kernel's at the end of the run.

import * as vscode from "vscode";
import { type ArrayEntry, type ArrayGroup, byInterest, labelOf, type Snapshot } from "./arraySource";
import { activeSession } from "./debugger";
import { DEBUG_TYPE, type RunArray } from "./protocol";

interface Frame {
  id: number;
  name: string;
  line: number;
}

/** The fields that we read of DAP's `Variable`. */
export interface Variable {
  name: string;
  evaluateName?: string;
  __vscodeVariableMenuContext?: string;
}

interface Stop {
  serial: number;
  session: vscode.DebugSession;
  /** Innermost first. */
  frames: Frame[];
  focused: Frame | undefined;
}

export class StopArrays {
  private readonly changed = new vscode.EventEmitter<void>();
  readonly onDidChange = this.changed.event;
  private serial = 0;
  /** Asked for only when the viewer needs it. */
  private cachedStop: Promise<Stop | undefined> | undefined;

  constructor(context: vscode.ExtensionContext) {
    let timer: NodeJS.Timeout | undefined;
    const invalidate = () => {
      this.cachedStop = undefined;
      clearTimeout(timer);
      // A step passes through "running", which would only make the viewer flicker.
      const isStopped = vscode.debug.activeStackItem instanceof vscode.DebugStackFrame;
      timer = setTimeout(() => this.changed.fire(), isStopped ? 0 : 400);
    };
    context.subscriptions.push(
      this.changed,
      vscode.debug.onDidChangeActiveStackItem(invalidate),
      vscode.debug.onDidChangeActiveDebugSession(invalidate),
    );
  }

  /** The focused frame's arrays come first. */
  async groups(): Promise<ArrayGroup[]> {
    const stop = await this.stop();
    if (!stop) return [];
    const { session, frames, focused } = stop;
    const ordered = [...new Set([focused ?? [], frames].flat())];
    // The kernel may resume meanwhile, and then a later event lists them again.
    const groups = await Promise.allSettled([...ordered.map((frame) => this.localsOf(session, frame)), atEnd(session)]);
    return groups.flatMap((group) =>
      group.status === "fulfilled" && group.value.arrays.length > 0 ? group.value : [],
    );
  }

  /** An expression in the focused frame. */
  async entryFor(expression: string): Promise<ArrayEntry | undefined> {
    const frame = (await this.stop())?.focused;
    return frame && this.entry(frame.name, expression);
  }

  private stop(): Promise<Stop | undefined> {
    this.cachedStop ??= readStop(++this.serial).catch(() => undefined);
    return this.cachedStop;
  }

  private async localsOf(session: vscode.DebugSession, frame: Frame): Promise<ArrayGroup> {
    const { scopes } = await session.customRequest("scopes", { frameId: frame.id });
    // Each frame also has a scope with the kernel's arrays, which would repeat those of the outermost frame.
    const { variablesReference } = scopes[0];
    const variables: Variable[] = (await session.customRequest("variables", { variablesReference })).variables;
    const arrays = variables.filter((variable) => variable.__vscodeVariableMenuContext === "vptoArray");
    const expressions = new Set(arrays.map(({ name, evaluateName }) => evaluateName ?? name));
    return { label: `In ${frame.name}`, arrays: [...expressions].map((each) => this.entry(frame.name, each)) };
  }

  /** The entry belongs to a function, so a step into a procedure does not lose it or find another of its name. */
  private entry(owner: string, expression: string): ArrayEntry {
    const open = async (): Promise<Snapshot> => {
      const stop = await this.stop();
      if (!stop) throw new Error(activeSession() ? "The kernel is running." : ENDED);
      const frame = [stop.focused, ...stop.frames].find((each) => each?.name === owner);
      if (!frame) throw new Error(`${owner} is not on the call stack.`);
      const origin = `in ${owner}, line ${frame.line}`;
      return snapshot(stop.session, `stop ${stop.serial}`, origin, { expression, frameId: frame.id });
    };
    return { id: `stop ${owner} ${expression}`, label: expression, open };
  }
}

const ENDED = "The debug session has ended.";

async function readStop(serial: number): Promise<Stop | undefined> {
  const item = vscode.debug.activeStackItem;
  if (!(item instanceof vscode.DebugStackFrame) || item.session.type !== DEBUG_TYPE) return undefined;
  const { session, threadId, frameId } = item;
  const frames: Frame[] = (await session.customRequest("stackTrace", { threadId })).stackFrames;
  return { serial, session, frames, focused: frames.find(({ id }) => id === frameId) };
}

async function atEnd(session: vscode.DebugSession): Promise<ArrayGroup> {
  const arrays: RunArray[] = (await session.customRequest("vpto/arrays", {})).arrays;
  const entry = (array: RunArray): ArrayEntry => ({
    id: `end ${array.name}`,
    label: labelOf(array),
    async open() {
      const session = activeSession();
      if (!session) throw new Error(ENDED);
      return snapshot(session, session.id, "at the end of the run", { expression: array.name });
    },
  });
  return { label: "At the end of the run", arrays: byInterest(arrays).map(entry) };
}

function snapshot(session: vscode.DebugSession, version: string, origin: string, target: object): Snapshot {
  return {
    version,
    origin,
    fetch: async (window) => session.customRequest("vpto/array", { ...target, window }),
    goToWrite: async (write) => session.customRequest("vpto/goToWrite", { ...target, ...write }),
  };
}
