import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { existsSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { after, before, describe, test } from "node:test";
import { eventually, type Window, Workbench } from "./workbench";

const KERNELS = `import tilelang_dsl as pto


@pto.vkernel(op="demo.softplus", dtypes=[(pto.f32, pto.f32), (pto.f16, pto.f16)])
def softplus(x: pto.Tile, y: pto.Tile):
    rows, columns = y.valid_shape
    for row in range(rows):
        left = columns
        for at in range(0, columns, pto.get_lanes(y.element_type)):
            live, left = pto.make_mask(y.element_type, left)
            grown = pto.vexp(pto.vlds(x[row, at:]), live)
            smooth = pto.vln(pto.vadds(grown, 1, live), live)
            pto.vsts(smooth, y[row, at:], live)


@pto.vkernel(op="demo.clear", dtypes=[(pto.f32,)])
def clear(y: pto.Tile):
    every = pto.make_mask(pto.f32, pto.PAT.ALL)
    scratch = pto.Tile((64, 256), pto.f32, pto.MemorySpace.UB)
    spare = pto.Tile((32, 256), pto.f32, pto.MemorySpace.UB)
    pto.vsts(pto.vbr(0.0), scratch[0, 0:], every)
    pto.vsts(pto.vbr(0.0), spare[0, 0:], every)
    pto.vsts(pto.vbr(0.0), y[0, 0:], every)
`;

function toast(window: Window, text: string | RegExp) {
  return window.page.locator(".notification-list-item-message", { hasText: text }).first();
}

function button(window: Window, name: string) {
  return window.page.getByRole("button", { name, exact: true }).first();
}

async function opensSetting(window: Window, title: string, setting: string): Promise<void> {
  await button(window, title).click();
  await window.page.locator(`.settings-editor [data-key="${setting}"] input`).waitFor();
  await window.page
    .locator(".monaco-modal-editor-block")
    .getByLabel(/^Close Modal/)
    .click();
  await window.page.locator(".settings-editor").waitFor({ state: "hidden" });
}

describe("in a trusted editor", () => {
  let workbench: Workbench;
  let window: Window;
  const squiggles = (count: number) =>
    eventually(async () => assert.equal(await window.source.locator(".squiggly-error").count(), count));

  before(async () => {
    workbench = await Workbench.shared();
    window = await workbench.open("kernels", {
      "softplus.py": KERNELS,
      // An object file needs CANN.
      ".vscode/settings.json": JSON.stringify({ "vpto.build.emit": "llvm" }),
    });
    await window.lens(window.source, "Show IR").waitFor();
    await window.command("View: Close Primary Side Bar");
  });
  after(() => window.page.close());

  test("a squiggle comes and goes", async () => {
    await window.replace("vexp", "vnot");
    await squiggles(1);
    await window.replace("vnot", "vexp");
    await squiggles(0);
  });

  test("a quick fix applies", async () => {
    await window.replace("vexp", "vexpp");
    await squiggles(1);
    await window.page.keyboard.press("Control+.");
    await window.page.locator(".action-widget .monaco-list-row.focused", { hasText: "Change to" }).waitFor();
    await window.page.keyboard.press("Enter");
    await window.shows(window.source, /pto\.vexp\(/);
    await squiggles(0);
  });

  test("hover shows the IR, coloured", async () => {
    await window.page.mouse.move(...(await window.pointAt(window.source, "vln")));
    const ir = window.page.locator(".monaco-hover .monaco-tokenized-source", { hasText: /= pto\.vln %/ });
    await eventually(async () => assert((await ir.locator("span").count()) > 3));
    await window.screenshot("hover");
    await window.page.mouse.move(0, 0);
  });

  test("completion puts the mask that fits first, and signature help marks its place", async () => {
    await window.replace("vexp", "vexp(x, ");
    await window.page.keyboard.press("Control+Shift+Space");
    await window.page.locator(".parameter-hints-widget .parameter.active", { hasText: "mask:" }).waitFor();
    await window.page.keyboard.press("Control+Space");
    await window.page.locator(".suggest-widget .monaco-list-row.focused", { hasText: "live" }).waitFor();
    await window.screenshot("completion");
    await window.page.keyboard.press("Escape");
    await window.page.keyboard.press("Escape");
    for (const _ of "(x, ") await window.page.keyboard.press("Backspace");
    await squiggles(0);
  });

  test("the preview follows an edit, and keeps the last IR while the kernel is broken", async () => {
    await window.lens(window.source, "Show IR").click();
    await window.shows(window.preview, /pto\.vexp/);
    await window.replace("vexp", "vsqr");
    await window.status("IR out of date").waitFor();
    await window.shows(window.preview, /pto\.vexp/);
    await window.page.keyboard.type("t");
    await window.shows(window.preview, /pto\.vsqrt/);
    await window.replace("vsqrt", "vexp");
    await window.shows(window.preview, /pto\.vexp/);
  });

  test("the cursor on either side lights the other", async () => {
    await window.click(window.preview, "pto.vexp");
    await eventually(async () => assert.match(await window.lit(window.source), /^ +grown = .*$/));
    await window.click(window.source, "vln");
    await eventually(async () => assert.match(await window.lit(window.preview), /pto\.vadds.*\n.*pto\.vln/));
    assert.doesNotMatch(await window.lit(window.preview), /pto\.vexp/);
    await window.page.mouse.move(0, 0);
    await window.screenshot("preview");
  });

  test("one click switches the stage, the instance, or compares two", async () => {
    // The editor draws only the lines in view, so look for what is next to the cursor's op.
    await window.click(window.source, "vlds");
    await window.status("authoring").click();
    await window.status("lowered").waitFor();
    await eventually(async () => assert.match(await window.lit(window.preview), /pto\.vlds .*!pto\.ptr<f32, ub>/));
    await window.status("demo.softplus").click();
    await window.choose("f16");
    await window.shows(window.preview, /128xf16/);
    await window.page.getByLabel("Compare with another instance").first().click();
    await window.page.locator(".monaco-diff-editor .line-insert").first().waitFor();
    await window.screenshot("compare");
    await window.command("View: Close Editor");
  });

  test("the preview follows the cursor to another kernel", async () => {
    await window.click(window.source, "scratch");
    await window.shows(window.preview, /@clear/);
  });

  test("the memory map places tiles, and a click goes to one", async () => {
    await window.page.getByLabel("Show the memory map").first().click();
    const map = window.page.frameLocator("iframe.webview").frameLocator("#active-frame");
    await map.getByText("104 KiB of").waitFor();
    await window.screenshot("memory");
    await map.locator(".entry", { hasText: "spare" }).click();
    await window.page.locator(".statusbar", { hasText: "Ln 20," }).waitFor();
    await window.command("View: Close Editors in Other Groups");
    await window.click(window.source, "scratch");
    await window.page.keyboard.press("Control+Home");
  });

  test("inline IR is toggled", async () => {
    const drawn = () =>
      window.source
        .locator('.view-line span[class*="TextEditorDecorationType"]')
        .evaluateAll((spans) => spans.map((span) => getComputedStyle(span, "::after").content).join());
    await window.command("VPTO: Toggle Inline IR");
    await eventually(async () => assert.match(await drawn(), /vexp/));
    await window.screenshot("inline");
    await window.command("VPTO: Toggle Inline IR");
    await eventually(async () => assert.equal(await drawn(), ""));
  });

  test("a lens runs the kernel", async () => {
    await window.lens(window.source, /^Run$/).click();
    await toast(window, /softplus/).waitFor();
    await window.command("Notifications: Clear All Notifications");
  });

  test("a lens builds the kernel and reveals the artefact, or says that there is no ptoas", async () => {
    await window.lens(window.source, /^Build$/).click();
    if (process.env.PTOAS) {
      await window.shows(window.page.locator('.monaco-editor[data-uri$=".ll"]'), /@llvm\.hivm\.vexp/);
    } else {
      await toast(window, /^Set `vpto.build.ptoas`/).waitFor();
      await opensSetting(window, "Open Setting", "vpto.build.ptoas");
    }
    await window.screenshot("build");
    await window.command("Notifications: Clear All Notifications");
    if (process.env.PTOAS) await window.command("View: Close Editor");
  });

  test("a command outside any kernel says so", async () => {
    await window.click(window.source, "tilelang_dsl");
    await window.command("VPTO: Run Kernel on the CPU");
    await toast(window, "Put the cursor in a kernel").waitFor();
    await window.command("Notifications: Clear All Notifications");
  });

  test("a crashed server comes back, with the instance that was picked", async () => {
    const servers = () =>
      execFileSync("ps", ["-eo", "pid,args"], { encoding: "utf8" })
        .split("\n")
        .filter((line) => line.includes(`${window.folder}/.venv/bin/vpto-lsp serve`))
        .map((line) => Number.parseInt(line, 10));
    const [pid] = servers();
    assert(pid);
    process.kill(pid, "SIGKILL");
    await eventually(async () => assert(servers().some((other) => other !== pid)));
    await window.replace("vexp", "vnot");
    await squiggles(1);
    await window.lens(window.source, /^Pinned:.*f16/).waitFor();
  });

  test("the snippets are correct kernels", async () => {
    const snippets: Record<string, { body: string[] }> = JSON.parse(readFileSync("syntaxes/snippets.json", "utf8"));
    const filled = (name: string) => {
      let text = snippets[name]?.body.join("\n").replaceAll("\t", "    ").replace("$0", "") ?? "";
      while (text.includes("${")) text = text.replace(/\$\{\d:([^{}]*)\}/g, "$1");
      return text;
    };
    const loop = `@pto.vkernel(op="loop")\ndef loop(x: pto.Tile, y: pto.Tile):\n${filled("Tail loop").replace(/^/gm, "    ")}`;
    for (const text of [filled("Vector kernel"), filled("Cube kernel"), loop]) {
      writeFileSync(`${window.folder}/snippet.py`, `import tilelang_dsl as pto\n${text}\n`);
      const ir = execFileSync("../.venv/bin/vpto-lsp", ["ir", `${window.folder}/snippet.py`], { encoding: "utf8" });
      assert.match(ir, /pto\.(vsts|mad) /);
    }
  });

  test("each step of the walkthrough shows its page", async () => {
    await window.command("Welcome: Open Walkthrough...");
    await window.choose("Write a TileLang DSL kernel");
    const media = window.page.frameLocator("iframe.webview").frameLocator("#active-frame");
    const steps = {
      "Install the server": "pip install",
      "Write a kernel": "tailloop",
      "Read its IR": "follows your cursor",
      "Run and build it": "random inputs",
      "Debug it": "heat map",
    };
    for (const [title, text] of Object.entries(steps)) {
      await window.page.locator(".getting-started-step", { hasText: title }).locator(".step-title").click();
      await media.getByText(text).first().waitFor();
    }
    await window.screenshot("walkthrough");
  });

  test("snippets take a dotted op, and tiles of any name", async () => {
    await window.page.close();
    window = await workbench.open("messages", { "kernels.py": "import tilelang_dsl as pto\n\n\n" });
    const insert = async (snippet: string, ...fields: (string | undefined)[]) => {
      await window.command("Snippets: Insert Snippet");
      await window.page.locator(".quick-input-box input").fill(snippet);
      await window.choose(snippet);
      await window.page.locator(".quick-input-widget").waitFor({ state: "hidden" });
      for (const field of fields) {
        if (field) await window.page.keyboard.insertText(field);
        await window.page.keyboard.press("Tab");
      }
    };
    await window.click(window.source, "tilelang_dsl");
    await window.page.keyboard.press("Control+End");
    await insert("vkernel", "demo.tabs", undefined, "magnitude");
    await window.shows(window.source, /op="demo\.tabs".*\ndef magnitude\(/);
    await window.lens(window.source, /^Instance: demo\.tabs/).waitFor();
    await window.page.keyboard.press("Control+End");
    await window.page.keyboard.press("Enter");
    await insert("tailloop", "x", "y", "row");
    await window.shows(window.source, /vlds\(y\[row, column:\]\)\n.*vsts\(value, x\[row, column:\], live\)/);
  });

  test("a failed launch or run has a button that goes to the error", async () => {
    await window.replace("vabs", "vnot");
    await squiggles(1);
    for (const lens of [/^Debug$/, /^Run$/]) {
      await window.click(window.source, "tilelang_dsl");
      await window.lens(window.source, lens).click();
      await window.page.getByText("Fix the error on line 12.").first().waitFor();
      await button(window, "Go to Error").click();
      await window.page.locator(".statusbar", { hasText: "Ln 12," }).waitFor();
    }
  });

  const configure = (settings: object) => {
    mkdirSync(`${window.folder}/.vscode`, { recursive: true });
    writeFileSync(`${window.folder}/.vscode/settings.json`, JSON.stringify(settings));
  };

  test("changing the server's path reports only real failures, and names the path", async () => {
    const running = window.page.locator(".statusbar-item", { hasText: "VPTO" }).locator(".codicon-check");
    const toasts = () => window.page.locator(".notification-toast .notification-list-item-message").allTextContents();
    await window.command("Notifications: Clear All Notifications");
    const failures = {
      "/no/vpto-lsp": "Correct the setting vpto.server.path, or clear it. /no/vpto-lsp is not an executable file.",
      "/bin/false": "See the log, and reinstall vpto-lsp or set vpto.server.path. /bin/false did not start.",
    };
    for (const [path, message] of Object.entries(failures)) {
      configure({ "vpto.server.path": path });
      await toast(window, message).waitFor();
      assert.deepEqual(await toasts(), [message]);
      await opensSetting(window, "Set Path", "vpto.server.path");
    }
    writeFileSync(`${window.folder}/mute.sh`, '#!/bin/sh\ntouch "$0.ran"\nwhile read -r _; do :; done\n', {
      mode: 0o755,
    });
    configure({ "vpto.server.path": "./mute.sh" });
    await eventually(async () => assert(existsSync(`${window.folder}/mute.sh.ran`)));
    configure({ "vpto.server.path": ".venv/bin/vpto-lsp" });
    await running.waitFor();
    await squiggles(1);
    assert.deepEqual(await toasts(), []);
  });

  test("the setting alone turns on the trace", async () => {
    configure({ "vpto.server.path": ".venv/bin/vpto-lsp", "vpto.trace.server": "messages" });
    await window.command("VPTO: Show Log");
    await window.shows(window.page.locator(".output-view .monaco-editor"), /(Sending|Received) (request|notification)/);
  });

  test("plain Python starts nothing; with no server it says how to get one, and finds it in a new environment", async () => {
    await window.page.close();
    const plain = await workbench.open("plain", { "tool.py": "import sys\n" }, { bare: true });
    await plain.click(plain.source, "sys");
    await plain.page.keyboard.press("Control+End");
    await plain.page.keyboard.type("import tilelang_ds");
    assert.equal(await plain.page.locator(".statusbar-item", { hasText: "VPTO" }).count(), 0);
    await plain.page.keyboard.type("l");
    await toast(plain, /pip install.*vpto-lsp was not found/).waitFor();
    await plain.screenshot("missing");
    await opensSetting(plain, "Set Path", "vpto.server.path");
    await plain.command("Fake Python: Select Interpreter");
    await plain.page.locator(".statusbar-item", { hasText: "VPTO" }).locator(".codicon-check").waitFor();
    await plain.page.close();
  });
});

test("an untrusted workspace chooses no executable", async (context) => {
  const workbench = await Workbench.start({ trustsEverything: false });
  context.after(() => workbench.stop());
  const window = await workbench.open("untrusted", {
    "softplus.py": KERNELS,
    "server.sh": '#!/bin/sh\ntouch "$0.ran"\n',
    ".vscode/settings.json": JSON.stringify({ "vpto.server.path": "./server.sh" }),
  });
  await toast(window, "vpto-lsp was not found on PATH").waitFor();
  assert(!existsSync(`${window.folder}/server.sh.ran`));
});
