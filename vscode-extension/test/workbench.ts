// A real editor: code-server with the packaged extension, in Chromium.

import assert from "node:assert/strict";
import { type ChildProcess, execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { cpSync, existsSync, mkdirSync, mkdtempSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import * as path from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { buildSync } from "esbuild";
import { type Browser, chromium, type Locator, type Page } from "playwright-core";

const PATIENCE = 90_000;
const PATH = (process.env.PATH ?? "").split(path.delimiter);
// Everything else keeps its default, so that the tests see what a new user sees.
const USER_SETTINGS = {
  "telemetry.telemetryLevel": "off",
  "extensions.autoCheckUpdates": false,
  "extensions.ignoreRecommendations": true,
};

// The editor draws an inlay hint as text of its line, with a class like this.
const HINT = '[class*="dyn-rule-"]';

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

  /** Saves what the shared editor's newest window looked like when a test failed. */
  static async screenshotFailure(test: string): Promise<void> {
    const pages = (await Workbench.started)?.browser.contexts().flatMap((context) => context.pages());
    await pages?.at(-1)?.screenshot({ path: `out/failed-${test.replace(/\W+/g, "-").slice(0, 40)}.png` });
  }

  static async start(options: {
    trustsEverything: boolean;
    env?: NodeJS.ProcessEnv;
    remoteSettings?: object;
  }): Promise<Workbench> {
    const root = mkdtempSync(path.join(tmpdir(), "vpto-editor-"));
    mkdirSync(path.join(root, "data/User"), { recursive: true });
    writeFileSync(path.join(root, "data/User/settings.json"), JSON.stringify(USER_SETTINGS));
    mkdirSync(path.join(root, "data/Machine"));
    writeFileSync(path.join(root, "data/Machine/settings.json"), JSON.stringify(options.remoteSettings ?? {}));
    cpSync("test/fakePython", path.join(root, "ext/ms-python.python-0.0.0"), { recursive: true });
    buildSync({
      entryPoints: ["test/fakePython/main.js"],
      bundle: true,
      platform: "node",
      external: ["vscode"],
      outdir: path.join(root, "ext/ms-python.python-0.0.0"),
    });
    const program = find("code-server");
    // code-server needs its own Node first, and the extension must not come upon a server by chance.
    const others = PATH.filter((folder) => !existsSync(path.join(folder, "vpto-lsp")));
    const env = {
      ...process.env,
      FAKE_PYTHON_INTERPRETER: path.resolve("../.venv/bin/python"),
      BASEDPYRIGHT: path.resolve("node_modules/basedpyright/langserver.index.js"),
      XDG_CACHE_HOME: `${root}/cache`,
      PATH: [path.dirname(program), ...others].join(path.delimiter),
      ...options.env,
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
    // The chat opens there, and would leave little room for a view beside the source.
    if (await page.locator(".part.auxiliarybar").isVisible()) await page.keyboard.press("Control+Alt+B");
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

  status(text: string | RegExp): Locator {
    return this.page.locator(".statusbar-item", { hasText: text }).filter({ visible: true }).first();
  }

  /** The lines on screen that the editor has drawn, without inlay hints, each with its height on the page. */
  private lines(editor: Locator): Promise<{ text: string; top: number }[]> {
    return editor.locator(".view-lines > .view-line").evaluateAll(
      (lines, hint) =>
        lines
          .map((line) => ({
            text: [...line.querySelectorAll(`span > span:not(${hint})`)]
              .map((token) => token.textContent?.replaceAll("\u00a0", " "))
              .join(""),
            top: line.getBoundingClientRect().top,
          }))
          .sort((a, b) => a.top - b.top),
      HINT,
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

  /** The middle of the first `word` on screen. A suggestion or a hover that covers it is dismissed. */
  async pointAt(editor: Locator, word: string): Promise<[number, number]> {
    let point: [number, number] | undefined;
    await eventually(async () => {
      const found = await this.locate(editor, word);
      if (found?.isCovered) await this.page.keyboard.press("Escape");
      assert(found && !found.isCovered, `${word} is not visible`);
      point = found.point;
    });
    return point as [number, number];
  }

  private locate(editor: Locator, word: string): Promise<{ point: [number, number]; isCovered: boolean } | undefined> {
    return editor
      .locator(".view-lines")
      .first()
      .evaluate(
        (lines, { word, hint }) => {
          // The editor reuses the elements of lines, so their order says nothing.
          const [box] = [...lines.querySelectorAll(`span > span:not(${hint})`)]
            .flatMap(({ firstChild: text }) => {
              const start = text?.textContent?.indexOf(word) ?? -1;
              if (!text || start < 0) return [];
              const range = new Range();
              range.setStart(text, start);
              range.setEnd(text, start + word.length);
              return [range.getBoundingClientRect()];
            })
            .sort((a, b) => a.y - b.y);
          if (!box) return undefined;
          const point: [number, number] = [box.x + box.width / 2, box.y + box.height / 2];
          return { point, isCovered: !lines.contains(document.elementFromPoint(...point)) };
        },
        { word, hint: HINT },
      );
  }

  /** Clicks again if an inlay hint or a lens has moved the word meanwhile. */
  async click(editor: Locator, word: string, clickCount = 1): Promise<void> {
    await eventually(async () => {
      const point = await this.pointAt(editor, word);
      await this.page.mouse.click(...point, { clickCount });
      assert.deepEqual((await this.locate(editor, word))?.point ?? point, point);
    });
  }

  async replace(word: string, text: string): Promise<void> {
    await this.click(this.source, word, 2);
    await this.page.keyboard.type(text);
  }

  async screenshot(name: string): Promise<void> {
    await this.page.screenshot({ path: `out/${name}.png` });
  }
}
