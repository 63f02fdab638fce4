import { fileURLToPath } from "node:url";
import { jsonLines, type World } from "../support/world.ts";

const file = (path: string) => fileURLToPath(new URL(path, import.meta.url));
const published = (name: string) => file(`../../node_modules/@modelcontextprotocol/server-${name}/dist/index.js`);

export const EVERYTHING = published("everything");
export const filesystem = (folder: string) => ({ command: "node", args: [published("filesystem"), folder] });

export const odd = (world: World, manner = "plain", more = {}) => ({
  command: "node",
  args: [file("odd-server.mjs"), world.path("../odd.log"), manner],
  ...more,
});

/** What the odd servers of a world have been sent. Each process begins with `start`. */
export const seen = (world: World, method: string) =>
  (world.exists("../odd.log") ? jsonLines(world.read("../odd.log")) : []).filter((entry) => entry.method === method);

export const variable = (text: string) => `\${${text}}`;

export const RUN = ["run", "--mode", "bypass", "Work"];
