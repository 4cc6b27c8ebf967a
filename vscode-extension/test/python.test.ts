// Beside a real Python server, basedpyright. The editor prefers the provider that was registered last.

import assert from "node:assert/strict";
import { readFileSync, rmSync, writeFileSync } from "node:fs";
import { after, before, describe, test } from "node:test";
import { eventually, type Window, Workbench } from "./workbench";

const KERNELS = `import tilelang_dsl as pto

# vpto: instance {"tiles": {"source": {"shape": [8, 64]}}}
@pto.vkernel(op="demo.abs", dtypes=[(pto.f32, pto.f32)])
def magnitude(source: pto.Tile, y: pto.Tile):
    every = pto.make_mask(pto.f32, pto.PAT.ALL)
    loaded = pto.vlds(source[0, 0:])
    if pto.constexpr(y.element_type == pto.f16):
        loaded = pto.vneg(loaded, every)
    pto.vsts(pto.vabs(loaded, every), y[0, 0:], every)

def padded(count: int):
    rounded = divmod(count, 8)
    return rounded
`;
const PLAIN = "def padded(count: int):\n    rounded = divmod(count, 8)\n    return padded(rounded[0])\n";
const FILES: Record<string, string> = { "kernels.py": KERNELS, "plain.py": PLAIN };

/** The file, and the position of the `^` in `needle`. */
function at(needle: string, file = "kernels.py"): unknown[] {
  const text = FILES[file] ?? "";
  const lines = text.slice(0, text.indexOf(needle.replace("^", "")) + needle.indexOf("^")).split("\n");
  return [file, [lines.length - 1, lines.at(-1)?.length]];
}

describe("beside basedpyright", () => {
  let window: Window;

  /** Runs the editor's own commands, which merge or choose among the servers' answers as its UI does. */
  async function ask(questions: Record<string, unknown[]>) {
    const answers = `${window.folder}/answers.json`;
    rmSync(answers, { force: true });
    writeFileSync(`${window.folder}/questions.json`, JSON.stringify(Object.values(questions)));
    await window.command("Fake Python: Answer");
    const read = () => JSON.parse(readFileSync(answers, "utf8"));
    await eventually(async () => read());
    return Object.fromEntries(Object.keys(questions).map((name, index) => [name, read()[index]]));
  }

  async function eachServerAnswersForItsOwnCode(): Promise<void> {
    const found = await ask({
      kernelRename: ["executeDocumentRenameProvider", ...at("vlds(sou^rce"), "z"],
      pythonRename: ["executeDocumentRenameProvider", ...at("return rou^nded"), "z"],
      kernelSignature: ["executeSignatureHelpProvider", ...at("vabs(^loaded")],
      pythonSignature: ["executeSignatureHelpProvider", ...at("divmod(^count")],
      kernelHover: ["executeHoverProvider", ...at("vabs(loa^ded")],
      pythonHover: ["executeHoverProvider", ...at("return rou^nded")],
      definitions: ["executeDefinitionProvider", ...at("vlds(sou^rce")],
      completions: ["executeCompletionItemProvider", ...at("pto.^vabs")],
      symbols: ["executeDocumentSymbolProvider", "kernels.py"],
      hints: ["executeInlayHintProvider", "kernels.py", [11, 0, 14, 0]],
      folds: ["executeFoldingRangeProvider", "kernels.py"],
      tokens: ["provideDocumentSemanticTokens", "plain.py"],
      calls: ["prepareCallHierarchy", ...at("def pad^ded", "plain.py")],
    });
    const lines = (edit: [unknown, { range: { line: number }[] }[]][]) => edit[0]?.[1].map((it) => it.range[0]?.line);
    // Only our rename changes the pin, on line 2.
    assert.deepEqual(lines(found.kernelRename), [2, 4, 6]);
    assert.deepEqual(lines(found.pythonRename), [12, 13]);
    assert.match(found.kernelSignature.signatures[0].label, /^vabs\(vec: vreg/);
    assert.match(found.pythonSignature.signatures[0].label, /SupportsDivMod/);
    assert.match(JSON.stringify(found.kernelHover), /loaded: vreg\(f32\)/);
    assert.deepEqual([found.kernelHover.length, found.pythonHover.length], [2, 1]);
    assert.equal(found.definitions.length, 1, JSON.stringify(found.definitions));
    const items: { label: string; detail?: string; sortText: string }[] = found.completions.items;
    const [first] = items.filter(({ label }) => label === "vabs").sort((a, b) => (a.sortText < b.sortText ? -1 : 1));
    assert.match(first?.detail ?? "", /vreg/);
    assert.equal(found.symbols.filter(({ name }: { name: string }) => name === "padded").length, 1);
    assert.equal(found.hints.filter(({ position }: { position: { line: number } }) => position.line === 12).length, 1);
    assert(found.folds.some(({ start }: { start: number }) => start === 11));
    assert.notEqual(Object.keys(found.tokens.data).length, 0);
    assert.equal(found.calls[0].name, "padded");
  }

  before(async () => {
    const settings = JSON.stringify({ "python.pythonPath": ".venv/bin/python" });
    window = await (await Workbench.shared()).open("python", { ...FILES, ".vscode/settings.json": settings });
    await window.lens(window.source, "Show IR").waitFor();
  });
  after(() => window.page.close());

  test("when it starts after our server", async () => {
    const alone = await ask({ definitions: ["executeDefinitionProvider", ...at("vlds(sou^rce")] });
    assert.equal(alone.definitions.length, 1);
    await window.command("Fake Python: Start basedpyright");
    await eventually(eachServerAnswersForItsOwnCode);
    const opacity = (word: string) =>
      window.source
        .getByText(word)
        .first()
        .evaluate((token) => getComputedStyle(token).opacity);
    await eventually(async () => assert.deepEqual([await opacity("vneg"), await opacity("vabs")], ["0.6", "1"]));
  });

  test("when our server starts after it", async () => {
    await window.command("VPTO: Restart Server");
    const legend = ["provideDocumentSemanticTokensLegend", "kernels.py"];
    await eventually(async () => assert((await ask({ legend })).legend.tokenModifiers.includes("skipped")));
    await eventually(eachServerAnswersForItsOwnCode);
  });
});
