// The parts of the debugger's client and of the array viewer that need no editor.

import assert from "node:assert/strict";
import { test } from "node:test";
import { expressionAt } from "../src/expression";
import { Layout } from "../src/webview/array/layout";
import { shorten } from "../src/webview/array/painter";
import { Axis, Viewport } from "../src/webview/array/viewport";

test("hover evaluates the name or the whole subscript expression under the mouse", () => {
  const cases = {
    "v = pto.vlds(ti^le[row, at:])": "tile[row, at:]",
    "v = pto.vlds(tile[r^ow, at:])": "row",
    "v = pto.vlds(tile[row, at^:])": "tile[row, at:]",
    "v = pto.vlds(tile[rows[^1], 0:])": "rows[1]",
    "v = pto.vlds(tile[rows[1], ^0:])": "tile[rows[1], 0:]",
    "n = y.valid_sh^ape[0] * 2": "y.valid_shape[0]",
    "n = ^y.valid_shape[0]": "y",
    "n = tiles[i].sh^ape": "tiles[i].shape",
    "v = pto.vlds(ti^le[row,": "tile",
    "a, ^größe = f()": "größe",
    "v = pto.vl^ds(x[0:])": undefined,
    "v = f(x).sh^ape": undefined,
    "f(x, di^st=mode)": undefined,
    "f(x, di^st==mode)": "dist",
    "x = 1e^5": undefined,
    'f("ro^w")': undefined,
    "x = 1  # ro^w": undefined,
  };
  for (const [marked, expected] of Object.entries(cases)) {
    const line = marked.replace("^", "");
    const found = expressionAt(line, marked.indexOf("^"));
    assert.equal(found && line.slice(...found), expected, marked);
  }
});

test("an index and its place on screen agree, for any rank and for a wrapped vector", () => {
  const cube = new Layout({ shape: [2, 3, 5], rows: 6, columns: 5 }, 8);
  assert.deepEqual(cube.parse("y[1, -1, 2]"), { row: 5, column: 2 });
  assert.deepEqual(cube.indexAt({ row: 5, column: 2 }), [1, 2, 2]);
  for (const wrong of ["", "1, 2", "2, 0, 0", "0, 0, 1.5", "0, x, 0"])
    assert.equal(cube.parse(wrong), undefined, wrong);

  const vector = new Layout({ shape: [21], rows: 1, columns: 21 }, 9);
  assert.deepEqual([vector.rows, vector.columns], [3, 8]);
  assert.deepEqual(vector.parse("20"), vector.wrap({ row: 0, column: 20 }));
  assert.deepEqual(vector.indexAt({ row: 2, column: 4 }), [20]);
  assert(!vector.contains({ row: 2, column: 5 }));
});

test("the window covers the screen within the protocol's limit, at each zoom", () => {
  for (const [rows, columns] of [
    [4096, 4096],
    [1, 2 ** 24 + 3],
    [3, 5],
    [100_003, 2],
  ] as const) {
    const viewport = new Viewport(new Axis(columns, 64), new Axis(rows, 24));
    viewport.resize(3000, 700);
    for (let zooms = 0; zooms < 40; zooms++) {
      const { row, column, rowStep, columnStep, ...cells } = viewport.visibleWindow();
      const [first, last] = [viewport.pointAt(0, 0), viewport.pointAt(viewport.x.extent - 1, viewport.y.extent - 1)];
      assert(cells.rows <= 512 && cells.columns <= 512);
      assert(0 <= row && row <= first.row && last.row < Math.min(rows, row + cells.rows * rowStep));
      assert(
        0 <= column && column <= first.column && last.column < Math.min(columns, column + cells.columns * columnStep),
      );
      viewport.zoomBy(1.7, 2900, 100);
    }
    assert.deepEqual([viewport.x.scale, viewport.y.scale], [64, 24]);
  }
});

test("a number is rounded to fit its cell, never cut", () => {
  assert.equal(shorten("-0.12345679", 6), "-0.123");
  assert.equal(shorten("1.2345679e-12", 7), "1.2e-12");
  assert.equal(shorten("123456789", 6), "1.23e8");
  assert.equal(shorten("-inf", 4), "-inf");
  assert.equal(shorten("12345", 3), undefined);
});
