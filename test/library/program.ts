import { execFile } from "node:child_process";
import { mkdirSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { onTestFinished } from "vitest";
import type { World } from "../support/world.ts";

export const CHECKOUT = fileURLToPath(new URL("../..", import.meta.url));

/** Resolves once Node has ended by itself. */
export function runNode(world: World, args: string[], env: object = {}) {
  return new Promise<{ status: unknown; stdout: string; stderr: string }>((done) => {
    const options = { cwd: world.project, env: { ...world.env, ...env } };
    const child = execFile(process.execPath, args, options, (error, stdout, stderr) =>
      done({ status: error ? (error.code ?? error.signal) : 0, stdout, stderr }),
    );
    onTestFinished(() => void child.kill("SIGKILL"));
  });
}

/** Runs `main` as a user's program, with the package and any others named. It must print nothing, and end by itself. */
export async function runProgram(world: World, main: (modules) => Promise<unknown>, { env = {}, imports = {} } = {}) {
  mkdirSync(join(world.root, "node_modules"));
  symlinkSync(CHECKOUT, join(world.root, "node_modules/runtime"));
  const others = Object.entries(imports).map(([name, from]) => `${name}: require(${JSON.stringify(from)})`);
  const file = world.write(
    join(world.root, "program.mjs"),
    `import { createRequire } from "node:module";
     import * as library from "runtime";
     const require = createRequire(${JSON.stringify(join(CHECKOUT, "package.json"))});
     const value = await (${main})({ ...library, ${others} });
     process.stdout.write(JSON.stringify(value));`,
  );
  const { status, stdout, stderr } = await runNode(world, [file], env);
  if (status !== 0 || stderr) throw new Error(`The program ended with ${status}: ${stderr}`);
  return JSON.parse(stdout);
}
