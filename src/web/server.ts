import { randomBytes } from "node:crypto";
import { once } from "node:events";
import { closeSync, existsSync, openSync, readFileSync, readSync } from "node:fs";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { getRequestListener } from "@hono/node-server";
import { Hono } from "hono";
import * as z from "zod";
import { unknownId } from "../client/stored.ts";
import { describeFault, Fault, faultData, messageOf } from "../core/fault.ts";
import { isOfBatch } from "../core/ids.ts";
import { packageFile } from "../core/installation.ts";
import { hashOf, printable } from "../core/text.ts";
import { journalFile } from "../journal/format.ts";
import { Answer } from "../journal/records.ts";
import { recentSessions } from "../journal/session-index.ts";
import type { Environment } from "../launcher/command.ts";
import { Launcher } from "../launcher/launcher.ts";
import type { BatchListing } from "./api.ts";
import { guard } from "./guard.ts";
import { WatchedBatch } from "./watched-batch.ts";

const BATCHES_LISTED = 50;
const BATCHES_KEPT = 4;

/** By path: the built file, and its type. */
const FILES = {
  "/": ["index.html", "text/html"],
  "/main.js": ["main.js", "text/javascript"],
  "/style.css": ["style.css", "text/css"],
  "/icon.svg": ["icon.svg", "image/svg+xml"],
};

const count = z.coerce.number().int().min(0).default(0);
const Cursor = z.object({ epoch: z.string().default(""), version: count, lanes: count, spans: count });

export interface WebOptions {
  home: string;
  project: string;
  /** For git. */
  env: Environment;
  /** 0 for any that is free. */
  port: number;
}

/** Serves on loopback until `close`. The address holds the token. */
export async function serveWeb(options: WebOptions): Promise<{ url: string; close(): Promise<void> }> {
  const token = randomBytes(16).toString("hex");
  const launcher = new Launcher();
  const app = new Hono().use(guard(token));
  for (const [path, [name, type]] of Object.entries(FILES)) {
    const content = readFileSync(packageFile(`dist/web/${name}`), "utf8");
    app.get(`/${token}${path}`, (context) => context.body(content, 200, { "Content-Type": `${type}; charset=utf-8` }));
  }
  app.get(`/${token}`, (context) => context.redirect(`/${token}/`));
  app.route(`/${token}/api/batches`, batchRoutes(options, launcher));
  app.onError((error, context) => {
    if (error instanceof z.ZodError || error instanceof SyntaxError) return context.text("Bad request.", 400);
    const fault = faultData(error);
    return context.text(printable(describeFault(fault)), ["bad_usage", "not_found"].includes(fault.code) ? 404 : 500);
  });

  const server = createServer(getRequestListener(app.fetch));
  await once(server.listen(options.port, "127.0.0.1"), "listening").catch((cause) => {
    throw new Fault("bad_usage", `Cannot listen on port ${options.port}: ${messageOf(cause)}.`, {
      remedy: "Give another --port, or none to take a free one.",
    });
  });
  return {
    url: `http://127.0.0.1:${(server.address() as AddressInfo).port}/${token}/`,
    close() {
      server.close().closeAllConnections();
      return launcher.close();
    },
  };
}

/** A batch that is pruned and run again has its old id, but its first record starts with another time. */
function epochOf(journal: string): string {
  const [fd, start] = [openSync(journal, "r"), Buffer.alloc(64)];
  try {
    readSync(fd, start);
  } finally {
    closeSync(fd);
  }
  return hashOf(start).slice(0, 10);
}

function batchRoutes({ home, project, env }: WebOptions, launcher: Launcher): Hono {
  /** The least recently used first. */
  const watched = new Map<string, WatchedBatch>();

  function batchOf(id: string): WatchedBatch {
    if (!/^b-[0-9a-f]+$/.test(id) || !existsSync(journalFile(home, id))) throw unknownId(id);
    const epoch = epochOf(journalFile(home, id));
    const key = `${id} ${epoch}`;
    const batch = watched.get(key) ?? new WatchedBatch(home, id, epoch);
    watched.delete(key);
    watched.set(key, batch);
    for (const [old, unused] of [...watched].slice(0, -BATCHES_KEPT)) if (watched.delete(old)) void unused.close();
    return batch;
  }

  const list = (): BatchListing[] =>
    recentSessions(home, project, BATCHES_LISTED, isOfBatch).map(({ id, title }) => ({
      id,
      title: printable(title),
    }));

  return new Hono()
    .get("/", ({ json }) => json(list()))
    .get("/:id", async ({ req, json }) => json(await batchOf(req.param("id")).update(Cursor.parse(req.query()))))
    .get("/:id/transcripts/:agent", async ({ req, json }) =>
      json(await batchOf(req.param("id")).transcript(req.param("agent"), count.parse(req.query("from")))),
    )
    .get("/:id/diffs/:agent", async ({ req, json }) =>
      json(await batchOf(req.param("id")).diff(req.param("agent"), { launcher, env, owner: "web" })),
    )
    .post("/:id/questions/:group", async ({ req, json }) =>
      json({ answered: await batchOf(req.param("id")).answer(req.param("group"), Answer.parse(await req.json())) }),
    );
}
