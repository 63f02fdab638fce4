import type { Work } from "../../../client/work.ts";
import { spending } from "../../../core/figures.ts";
import type { SessionInfo } from "../../../daemon/session-handlers.ts";
import type { Mode } from "../../../settings/schema.ts";
import { fitBefore, shownLine } from "../layout.ts";
import { visibleWidth } from "../pi-tui.ts";
import { cyan, dim, green, type Paint, plain, red, yellow } from "../style.ts";

const MODE_PAINTS: Record<Mode, Paint> = { ask: plain, edits: green, plan: cyan, auto: yellow, bypass: red };
const NEARLY_FULL_PERCENT = 80;

export function statusLine(info: SessionInfo, { contextTokens, usage, hasStarted }: Work, width: number): string {
  const percent = Math.round((100 * (contextTokens ?? 0)) / info.contextWindowTokens);
  const context = `context ${contextTokens === undefined && hasStarted ? "–" : `${percent}%`}`;
  const parts = [
    MODE_PAINTS[info.mode](`${info.mode} mode`),
    (percent >= NEARLY_FULL_PERCENT ? yellow : dim)(context),
    dim(spending(usage)),
  ];
  const left = fitBefore(`  ${dim(shownLine(info.model))}`, parts.map((part) => dim(" · ") + part).join(""), width);
  const gap = width - visibleWidth(left) - "/help".length;
  return gap > 1 ? left + " ".repeat(gap) + dim("/help") : left;
}
