// Lanes on a canvas. Only those in sight are drawn, and the time axis fits itself to them.
import { duration } from "../../core/figures.ts";
import { isQueue, type Kind } from "../../stats/kinds.ts";
import { waitsBefore } from "../../stats/spans.ts";
import type { Doing, Span } from "../api.ts";
import type { Batch, DrawnLane } from "./batch-store.ts";
import { colourOf } from "./colours.ts";
import type { Viewport } from "./scrolling.ts";

export const AXIS_HEIGHT = 22;
export const LANE_HEIGHT = 15;
const RIGHT_MARGIN = 14;
const TICK_SECONDS = [0.1, 0.2, 0.5, 1, 2, 5, 10, 20, 30, 60, 120, 300, 600, 1800, 3600, 7200, 21_600, 86_400];
const TICK_GAP = 90;

export interface Scene {
  lanes: { lane: DrawnLane; spans: Span[]; y: number }[];
  laneHeight: number;
  labelWidth: number;
  width: number;
  height: number;
  /** The axis counts from here. */
  origin: number;
  from: number;
  pixelsPerMs: number;
}

const openSpans = ({ kind, since, waits }: Doing, now: number): Span[] => [
  ...[...waitsBefore(since, waits)].map((wait): Span => [0, ...wait]),
  [0, kind, since, now - since],
];

export function layOut(batch: Batch, all: DrawnLane[], { top, width, height }: Viewport, fitsAll: boolean): Scene {
  const room = height - AXIS_HEIGHT;
  const laneHeight = fitsAll ? Math.min(LANE_HEIGHT, room / all.length) : LANE_HEIGHT;
  const scrolled = fitsAll ? 0 : top;
  const first = Math.floor(scrolled / laneHeight);
  let [from, to] = [Number.POSITIVE_INFINITY, 0];
  const lanes = all.slice(first, first + Math.ceil(room / laneHeight) + 1).map((lane, at) => {
    const doing = batch.doing[lane.agent];
    const open = doing ? openSpans(doing, batch.now) : [];
    from = Math.min(from, lane.from, open[0]?.[2] ?? from);
    to = Math.max(to, doing ? batch.now : lane.to);
    const spans = doing ? [...lane.spans, ...open] : lane.spans;
    return { lane, spans, y: AXIS_HEIGHT + (first + at) * laneHeight - scrolled };
  });
  const labelWidth = laneHeight < LANE_HEIGHT ? RIGHT_MARGIN : Math.min(190, width / 4);
  const origin = batch.lanes.reduce((earliest, lane) => Math.min(earliest, lane.from), from);
  const pixelsPerMs = (width - labelWidth - RIGHT_MARGIN) / Math.max(1, to - from);
  return { lanes, laneHeight, labelWidth, width, height, origin, from, pixelsPerMs };
}

export function hitTest(scene: Scene, x: number, y: number): { lane: DrawnLane; span?: Span } | undefined {
  const hit = y > AXIS_HEIGHT && scene.lanes.findLast((placed) => placed.y <= y && y < placed.y + scene.laneHeight);
  if (!hit) return undefined;
  const at = scene.from + (x - scene.labelWidth) / scene.pixelsPerMs;
  const under = ([, , from, durationMs]: Span): boolean => from <= at && at <= from + durationMs;
  return { lane: hit.lane, span: x < scene.labelWidth ? undefined : hit.spans.findLast(under) };
}

export function draw(canvas: HTMLCanvasElement, scene: Scene, openTask?: string): void {
  const { width, height, labelWidth, laneHeight, from, pixelsPerMs } = scene;
  canvas.width = width * devicePixelRatio;
  canvas.height = height * devicePixelRatio;
  const pen = canvas.getContext("2d");
  if (!pen || !Number.isFinite(from)) return;
  const style = getComputedStyle(canvas);
  const colours = new Map<string, string>();
  const fill = (name: string): void => {
    if (!colours.has(name)) colours.set(name, style.getPropertyValue(name));
    pen.fillStyle = colours.get(name) ?? "";
  };
  const xOf = (at: number): number => labelWidth + Math.max(0, at - from) * pixelsPerMs;
  const hasLabels = laneHeight === LANE_HEIGHT;
  pen.scale(devicePixelRatio, devicePixelRatio);
  pen.font = `11px ${style.fontFamily}`;
  pen.textBaseline = "middle";

  for (const [at, label] of ticksOf(scene)) {
    fill("--line");
    pen.fillRect(Math.round(xOf(at)), 6, 1, height);
    fill("--quiet");
    if (xOf(at) + pen.measureText(label).width + 8 < width) pen.fillText(label, xOf(at) + 5, AXIS_HEIGHT / 2);
  }
  pen.rect(0, AXIS_HEIGHT, width, height);
  pen.clip();
  for (const { lane, spans, y } of scene.lanes) {
    if (lane.task === openTask) {
      fill("--chosen");
      pen.fillRect(0, y, width, Math.max(2, laneHeight));
    }
    for (const [, kind, start, durationMs] of spans) {
      const thickness = thicknessOf(kind, laneHeight);
      if (thickness === 0 || start + durationMs <= from) continue;
      fill(colourOf(kind));
      pen.fillRect(xOf(start), y + (laneHeight - thickness) / 2, xOf(start + durationMs) - xOf(start), thickness);
    }
    if (!hasLabels) continue;
    const depth = lane.agent.split(".").length - 2;
    fill(depth > 0 ? "--quiet" : "--text");
    const indent = 14 + 12 * depth;
    pen.fillText(fitted(pen, lane.label, labelWidth - indent - 10), indent, y + laneHeight / 2 + 0.5);
  }
}

function thicknessOf(kind: Kind, laneHeight: number): number {
  if (laneHeight < LANE_HEIGHT) return isQueue(kind) ? 0 : Math.max(1, laneHeight * 0.8);
  return isQueue(kind) ? 1 : kind === "delegation" ? 4 : laneHeight - 4;
}

function* ticksOf({ origin, from, pixelsPerMs, width, labelWidth }: Scene): Generator<[at: number, label: string]> {
  const leastMs = TICK_GAP / pixelsPerMs;
  const stepMs = 1000 * (TICK_SECONDS.find((seconds) => seconds * 1000 >= leastMs) ?? Math.ceil(leastMs / 1000));
  const end = from + (width - labelWidth) / pixelsPerMs;
  for (let ms = Math.ceil((from - origin) / stepMs) * stepMs; origin + ms < end; ms += stepMs)
    yield [origin + ms, ms === 0 ? "0" : duration(ms).replace(/\.0| 0 \w+$/, "")];
}

/** Ids that are paths differ at their end, so it is the middle that goes. */
function fitted(pen: CanvasRenderingContext2D, text: string, width: number): string {
  const kept = Math.floor((text.length * width) / pen.measureText(text).width);
  if (kept >= text.length) return text;
  const half = Math.max(1, Math.floor(kept / 2) - 1);
  return `${text.slice(0, half)}…${text.slice(-half)}`;
}
