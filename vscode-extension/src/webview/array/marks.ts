// The marks on cells. Each has a shape of its own, so that none depends on colour.

import { Mark } from "./cells";
import type { Theme } from "./colours";

export type Box = [x: number, y: number, width: number, height: number];

interface MarkStyle {
  bit: number;
  label: string;
  /** Whether it grows to a visible size when its cell is tiny. */
  isEnlarged: boolean;
  draw(context: CanvasRenderingContext2D, boxes: Box[], theme: Theme): void;
}

function pathOf(boxes: Box[], add: (path: Path2D, ...box: Box) => void): Path2D {
  const path = new Path2D();
  for (const box of boxes) add(path, ...box);
  return path;
}

/** The edges that no two boxes share. */
function outlineOf(boxes: Box[]): Path2D {
  const edges = new Set<string>();
  for (const [x, y, width, height] of boxes) {
    const sides = [
      `M${x} ${y}h${width}`,
      `M${x} ${y + height}h${width}`,
      `M${x} ${y}v${height}`,
      `M${x + width} ${y}v${height}`,
    ];
    for (const side of sides) if (!edges.delete(side)) edges.add(side);
  }
  return new Path2D([...edges].join(""));
}

/** Fills the boxes with thin lines, one across each square of a pattern. */
function hatch(context: CanvasRenderingContext2D, boxes: Box[], colour: string, size: number, line: Box): void {
  const square = new OffscreenCanvas(size, size).getContext("2d") as OffscreenCanvasRenderingContext2D;
  square.strokeStyle = colour;
  square.globalAlpha = 0.6;
  square.moveTo(line[0], line[1]);
  square.lineTo(line[2], line[3]);
  square.stroke();
  context.fillStyle = context.createPattern(square.canvas, "repeat") ?? colour;
  for (const box of boxes) context.fillRect(...box);
}

/** A halo in the background's colour keeps the shape visible on any cell. */
function strokeWithHalo(context: CanvasRenderingContext2D, path: Path2D, colour: string, width: number, theme: Theme) {
  context.lineWidth = width + 2;
  context.strokeStyle = theme.background;
  context.stroke(path);
  context.lineWidth = width;
  context.strokeStyle = colour;
  context.stroke(path);
}

/** In drawing order. */
export const MARK_STYLES: MarkStyle[] = [
  {
    bit: Mark.inactive,
    label: "inactive",
    isEnlarged: false,
    draw: (context, boxes, theme) => hatch(context, boxes, theme.muted, 5, [2, 2.5, 3, 2.5]),
  },
  {
    bit: Mark.undefined,
    label: "undefined",
    isEnlarged: true,
    draw: (context, boxes, theme) => hatch(context, boxes, theme.muted, 6, [0, 6, 6, 0]),
  },
  {
    bit: Mark.nonFinite,
    label: "NaN or infinite",
    isEnlarged: true,
    draw(context, boxes, theme) {
      const crosses = pathOf(boxes, (path, x, y, width, height) => {
        // In a wide cell the cross leaves room for the text.
        const [left, middle] = [width > 30 ? x + 7 : x + width / 2, y + height / 2];
        for (const sign of [-1, 1]) {
          path.moveTo(left - 3, middle - 3 * sign);
          path.lineTo(left + 3, middle + 3 * sign);
        }
      });
      strokeWithHalo(context, crosses, theme.foreground, 1.5, theme);
    },
  },
  {
    bit: Mark.mismatch,
    label: "mismatch",
    isEnlarged: true,
    draw(context, boxes, theme) {
      const isRoomy = boxes.every(([, , width, height]) => Math.min(width, height) >= 14);
      if (isRoomy) {
        const frames = pathOf(boxes, (path, x, y, width, height) => path.rect(x + 1.5, y + 1.5, width - 3, height - 3));
        return strokeWithHalo(context, frames, theme.mismatch, 2, theme);
      }
      // A frame around each small cell would hide the values, so neighbours share one, and each gets a dot.
      context.lineCap = "square";
      strokeWithHalo(context, outlineOf(boxes), theme.mismatch, 2, theme);
      context.fillStyle = theme.mismatch;
      for (const [x, y, width, height] of boxes) context.fillRect(x + width / 2 - 1, y + height / 2 - 1, 2, 2);
    },
  },
];

export function markLabels(marks: number): string[] {
  return MARK_STYLES.filter(({ bit }) => marks & bit).map(({ label }) => label);
}
