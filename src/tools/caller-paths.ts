import * as z from "zod";
import { resolveWithHome } from "../core/home.ts";
import { below } from "../core/paths.ts";
import type { Caller } from "./tool.ts";

export const Path = z.string().refine((path) => !path.includes("\0"), "A path cannot hold a NUL character");

/** A path as the model gave it, made absolute. Without the `~` rule, a Write would make a folder of that name. */
export const absolutePath = (path: string, { cwd, env }: Pick<Caller, "cwd" | "env">): string =>
  resolveWithHome(cwd, path, env.HOME);

/** The shortest form that `absolutePath` turns back into this path. */
export function shownPath(path: string, { cwd }: Caller): string {
  const relative = below(cwd, path);
  return relative && !/^~(\/|$)/.test(relative) ? relative : path;
}
