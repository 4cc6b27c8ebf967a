// A real editor: code-server with the packaged extension, in Chromium.

import assert from "node:assert/strict";
import { type ChildProcess, execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { cpSync, existsSync, mkdirSync, mkdtempSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import * as path from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { type Browser, chromium, type Locator, type Page } from "playwright-core";

const PATIENCE = 90_000;
const PATH = (process.env.PATH ?? "").split(path.delimiter);
const USER_SETTINGS = {
  "workbench.startupEditor": "none",
  "workbench.colorTheme": "Default Dark Modern",
  "workbench.secondarySideBar.defaultVisibility": "hidden",
  "workbench.tips.enabled": false,
  "security.workspace.trust.startupPrompt": "never",
  "chat.disableAIFeatures": true,
  "editor.minimap.enabled": false,
  "editor.stickyScroll.enabled": false,
  "editor.quickSuggestions": { other: "off" },
  "editor.suggestOnTriggerCharacters": false,
  "editor.parameterHints.enabled": false,
  "editor.inlayHints.enabled": "off",
  "files.autoSave": "off",
  "vpto.build.emit": "llvm",
};

function find(program: string): string {
  const found = PATH.map((folder) => path.join(folder, program)).find((file) => existsSync(file));
  assert(found, `${program} is not on PATH`);
  return found;
}

/** Waits until `check` stops throwing. */
export async function eventually(check: () => Promise<unknown>): Promise<void> {
  const deadline = Date.now() + PATIENCE;
  for (;;) {
    try {
      await check();
      return;
    } catch (error) {
      if (Date.now() > deadline) throw error;
      await sleep(150);
    }
  }
}

export class Workbench {
  private static started: Promise<Workbench> | undefined;

  private constructor(
    private readonly root: string,
    private readonly server: ChildProcess,
    private readonly host: string,
    private readonly browser: Browser,
  ) {}

  /** The trusted editor that all test files use, since starting one is slow. Each opens a folder of its own. */
  static shared(): Promise<Workbench> {
    Workbench.started ??= Workbench.start({ trustsEverything: true });
    return Workbench.started;
  }

  static async stopShared(): Promise<void> {
    await (await Workbench.started)?.stop();
  }

  static async start(options: { trustsEverything: boolean }): Promise<Workbench> {
    const root = mkdtempSync(path.join(tmpdir(), "vpto-editor-"));
    mkdirSync(path.join(root, "data/User"), { recursive: true });
    writeFileSync(path.join(root, "data/User/settings.json"), JSON.stringify(USER_SETTINGS));
    cpSync("test/fakePython", path.join(root, "ext/ms-python.python-0.0.0"), { recursive: true });
    const program = find("code-server");
    // code-server needs its own Node first, and the extension must not come upon a server by chance.
    const others = PATH.filter((folder) => !existsSync(path.join(folder, "vpto-lsp")));
    const env = {
      ...process.env,
      FAKE_PYTHON_INTERPRETER: path.resolve("../.venv/bin/python"),
      XDG_CACHE_HOME: `${root}/cache`,
      PATH: [path.dirname(program), ...others].join(path.delimiter),
    };
    const places = [
      "--config",
      `${root}/config.yaml`,
      "--user-data-dir",
      `${root}/data`,
      "--extensions-dir",
      `${root}/ext`,
    ];
    execFileSync(program, [...places, "--install-extension", path.resolve("vpto-lsp.vsix")], { env });

    const flags = ["--bind-addr=127.0.0.1:0", "--auth=none", "--disable-telemetry", "--disable-update-check"];
    if (options.trustsEverything) flags.push("--disable-workspace-trust");
    const server = spawn(program, [...places, ...flags], { env, detached: true, stdio: ["ignore", "pipe", "ignore"] });
    let said = "";
    server.stdout.on("data", (text) => (said += text));
    const listening = /listening on http:\/\/([\d.:]+)/;
    await eventually(async () => assert.match(said, listening));
    const args = ["--disable-background-networking", "--disable-component-update", "--disable-quic", "--disable-gpu"];
    const browser = await chromium.launch({ executablePath: find("chromium"), args });
    return new Workbench(root, server, listening.exec(said)?.[1] ?? "", browser);
  }

  /** Opens the first of `files` in a new folder, whose `.venv` is this checkout's unless `bare`. */
  async open(name: string, files: Record<string, string>, options = { bare: false }): Promise<Window> {
    const folder = path.join(this.root, name);
    for (const [file, text] of Object.entries(files)) {
      mkdirSync(path.dirname(path.join(folder, file)), { recursive: true });
      writeFileSync(path.join(folder, file), text, { mode: file.endsWith(".sh") ? 0o755 : 0o644 });
    }
    if (!options.bare) symlinkSync(path.resolve("../.venv"), path.join(folder, ".venv"));
    const page = await this.browser.newPage({ viewport: { width: 1500, height: 620 } });
    page.setDefaultTimeout(PATIENCE);
    const payload = JSON.stringify([["openFile", `vscode-remote://${this.host}${folder}/${Object.keys(files)[0]}`]]);
    await page.goto(`http://${this.host}/?${new URLSearchParams({ folder, payload })}`);
    const window = new Window(page, folder);
    await window.source.locator(".view-line").first().waitFor();
    return window;
  }

  async stop(): Promise<void> {
    await this.browser.close();
    if (this.server.pid && this.server.exitCode === null) {
      process.kill(-this.server.pid, "SIGKILL");
      await once(this.server, "exit");
    }
    rmSync(this.root, { recursive: true, force: true, maxRetries: 5 });
  }
}

export class Window {
  readonly source: Locator;
  readonly preview: Locator;

  constructor(
    readonly page: Page,
    readonly folder: string,
  ) {
    this.source = page.locator('.monaco-editor[data-uri$=".py"]');
    this.preview = page.locator('.monaco-editor[data-uri^="vpto-ir:"]');
  }

  async command(title: string): Promise<void> {
    await this.page.keyboard.press("F1");
    await this.page.locator(".quick-input-box input").fill(`>${title}`);
    // A command that was used lately stands first, even if its title is longer.
    const whole = new RegExp(`^${title}$`);
    await this.page.locator(".quick-input-list .label-name", { hasText: whole }).first().click();
  }

  choose(label: string): Promise<void> {
    return this.page.locator(".quick-input-list .monaco-list-row", { hasText: label }).first().click();
  }

  lens(editor: Locator, title: string | RegExp): Locator {
    return editor.locator(".codelens-decoration a", { hasText: title }).filter({ visible: true }).first();
  }

  /** The lines on screen that the editor has drawn, each with its height on the page. */
  private lines(editor: Locator): Promise<{ text: string; top: number }[]> {
    return editor.locator(".view-lines > .view-line").evaluateAll((lines) =>
      lines
        .map((line) => ({
          text: (line.textContent ?? "").replaceAll("\u00a0", " "),
          top: line.getBoundingClientRect().top,
        }))
        .sort((a, b) => a.top - b.top),
    );
  }

  async text(editor: Locator): Promise<string> {
    return (await this.lines(editor)).map(({ text }) => text).join("\n");
  }

  shows(editor: Locator, pattern: RegExp): Promise<void> {
    return eventually(async () => assert.match(await this.text(editor), pattern));
  }

  /** The lines that the extension has given a background, or that have another `decoration`. */
  async lit(editor: Locator, decoration = '[class*="TextEditorDecorationType"]'): Promise<string> {
    const tops = await editor
      .locator(`.view-overlays ${decoration}`)
      .evaluateAll((marks) => marks.map((mark) => mark.getBoundingClientRect().top));
    const lines = await this.lines(editor);
    return lines.flatMap(({ text, top }) => (tops.some((it) => Math.abs(it - top) < 3) ? [text] : [])).join("\n");
  }

  /** The middle of the first `word` on screen. */
  async pointAt(editor: Locator, word: string): Promise<[number, number]> {
    await this.shows(editor, new RegExp(word));
    return editor
      .locator(".view-lines")
      .first()
      .evaluate((lines, word): [number, number] => {
        const walker = document.createTreeWalker(lines, NodeFilter.SHOW_TEXT);
        while (walker.nextNode() && !walker.currentNode.textContent?.includes(word));
        const range = new Range();
        const start = walker.currentNode.textContent?.indexOf(word) ?? 0;
        range.setStart(walker.currentNode, start);
        range.setEnd(walker.currentNode, start + word.length);
        const { x, y, width, height } = range.getBoundingClientRect();
        return [x + width / 2, y + height / 2];
      }, word);
  }

  async click(editor: Locator, word: string): Promise<void> {
    await this.page.mouse.click(...(await this.pointAt(editor, word)));
  }

  async replace(word: string, text: string): Promise<void> {
    await this.page.mouse.dblclick(...(await this.pointAt(this.source, word)));
    await this.page.keyboard.type(text);
  }

  async screenshot(name: string): Promise<void> {
    await this.page.screenshot({ path: `out/${name}.png` });
  }
}
