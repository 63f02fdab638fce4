import { useLayoutEffect, useMemo, useRef, useState } from "preact/hooks";
import { duration } from "../../core/figures.ts";
import { labelOf } from "../../stats/kinds.ts";
import type { Batch, DrawnLane } from "./batch-store.ts";
import { useViewport } from "./scrolling.ts";
import { AXIS_HEIGHT, draw, hitTest, LANE_HEIGHT, layOut } from "./timeline-drawing.ts";

export function Timeline({ batch, lanes, openTask }: { batch: Batch; lanes: DrawnLane[]; openTask?: string }) {
  const [ref, viewport] = useViewport();
  const canvas = useRef<HTMLCanvasElement>(null);
  const [fitsAll, setFitsAll] = useState(false);
  const [pointer, setPointer] = useState<{ x: number; y: number }>();
  const scene = useMemo(() => layOut(batch, lanes, viewport, fitsAll), [batch, lanes, viewport, fitsAll]);
  useLayoutEffect(() => {
    if (canvas.current) draw(canvas.current, scene, openTask);
  }, [scene, openTask]);

  // Like a log, it stays with the newest lanes of a running batch until it is scrolled away from them.
  const fullHeight = fitsAll ? 0 : AXIS_HEIGHT + lanes.length * LANE_HEIGHT + 4;
  const isFollowing = useRef(true);
  useLayoutEffect(() => {
    if (isFollowing.current && batch.state === "running") ref.current?.scrollTo(0, fullHeight);
  }, [fullHeight, viewport.height]);
  const lastTop = useRef(0);
  const onScroll = ({ currentTarget }: Event): void => {
    const { scrollTop, scrollHeight, clientHeight } = currentTarget as HTMLElement;
    if (scrollTop + clientHeight >= scrollHeight - LANE_HEIGHT) isFollowing.current = true;
    else if (scrollTop < lastTop.current) isFollowing.current = false;
    lastTop.current = scrollTop;
  };

  useLayoutEffect(() => {
    const element = ref.current;
    const y = LANE_HEIGHT * lanes.findIndex(({ task }) => task === openTask);
    if (!element || y < 0) return;
    isFollowing.current = false;
    const room = element.clientHeight - AXIS_HEIGHT - LANE_HEIGHT;
    if (y < element.scrollTop || y > element.scrollTop + room) element.scrollTo(0, y - room / 2);
  }, [openTask]);

  const hit = pointer && hitTest(scene, pointer.x, pointer.y);
  const openAt = ({ offsetX, offsetY }: MouseEvent): void => {
    const task = hitTest(scene, offsetX, offsetY)?.lane.task;
    const agent = batch.rows.find(({ id }) => id === task)?.agent;
    if (agent) location.assign(`#${agent}`);
  };
  return (
    <div class="timeline">
      <div class="lanes" ref={ref} onScroll={onScroll}>
        <div style={{ height: `${fullHeight}px` }}>
          <canvas
            ref={canvas}
            aria-label={`Timeline of ${lanes.length} agents`}
            style={{ width: `${viewport.width}px`, height: `${viewport.height}px`, cursor: hit ? "pointer" : "" }}
            onPointerMove={({ offsetX: x, offsetY: y }) => setPointer({ x, y })}
            onPointerLeave={() => setPointer(undefined)}
            onClick={openAt}
          />
        </div>
      </div>
      <label>
        <input type="checkbox" onChange={({ currentTarget }) => setFitsAll(currentTarget.checked)} />
        Fit all {lanes.length} agents
      </label>
      {hit && (
        <div
          class="tip"
          style={{ left: `${Math.min(pointer.x + 12, viewport.width - 260)}px`, top: `${pointer.y + 16}px` }}
        >
          <b>{hit.lane.label}</b>
          {hit.span && `${labelOf(hit.span[1])}, ${duration(hit.span[3])}`}
        </div>
      )}
    </div>
  );
}
