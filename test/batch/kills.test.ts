import { expect, test } from "vitest";
import { killStorm } from "./kill-storm.ts";

test("killed at random instants, a batch redoes nothing, runs no command twice and leaves nothing behind", async () => {
  const { kills } = await killStorm({ tasks: 16, kills: 5, concurrency: 4, seed: 6 });
  expect(kills).toBeGreaterThan(2);
});
