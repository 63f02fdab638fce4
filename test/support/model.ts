import { expect, onTestFinished } from "vitest";
import { type Script, serveModel } from "./model-server.ts";

export type { SeenRequest } from "./model-requests.ts";
export { type Answer, calls, callsAll, type Script, type ScriptedModel, says } from "./model-server.ts";
export { sse } from "./model-streams.ts";

/**
 * Serves a script, either answers in order or a function of the request, until the test ends.
 * An invalid or unscripted request fails the test.
 */
export async function startModel(script: Script) {
  const model = await serveModel(script);
  onTestFinished(async () => {
    await model.close();
    expect(model.problems, "requests that the model refused").toEqual([]);
  });
  return model;
}
