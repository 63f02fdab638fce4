import { onTestFinished } from "vitest";
import { scratchWorld } from "./scratch.ts";

export * from "./scratch.ts";

/** A scratch world that goes when the test ends. */
export function createWorld(options?: Parameters<typeof scratchWorld>[0]) {
  const world = scratchWorld(options);
  onTestFinished(world.close);
  return world;
}
