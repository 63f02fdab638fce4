// The package's entry. It loads nothing until a runtime is made, so a module that only defines tools stays light.
import type * as Api from "./api.ts";

export const createRuntime: typeof Api.createRuntime = async (options = {}) =>
  (await import("./runtime.ts")).startRuntime(options);

export const defineTool: typeof Api.defineTool = (tool) => tool;
