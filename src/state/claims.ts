// One owner for each name. A contender first puts up its bid, then looks for others: of two that overlap, at least one
// sees the other and steps back. Nothing is ever taken over, so there is no race to replace a dead owner.
import { existsSync, readdirSync, readlinkSync, symlinkSync, unlinkSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { errnoOf, Fault } from "../core/fault.ts";
import { randomId } from "../core/ids.ts";
import { ensureStateFolder } from "./folders.ts";
import { isListening, type Presence, presenceIn } from "./presence.ts";

export interface Owner {
  name: string;
  pid: number;
  socketPath: string;
}

export interface Claim {
  release(): void;
}

const HELD = "@held";
const WAIT_LIMIT_MS = 30_000;

/** Claims `name`, or says who holds it. A dead owner blocks nobody. A host gives its presence, to be found by. */
export async function claim(home: string, name: string, presence?: Presence): Promise<Claim | Owner> {
  const { socketPath } = presence ?? (await presenceIn(home));
  const bid = join(ensureStateFolder(join(home, "claims")), `${name}@${process.pid}@${randomId()}`);
  const release = (): void => {
    for (const file of [bid + HELD, bid]) remove(file);
  };
  for (const deadline = Date.now() + WAIT_LIMIT_MS; ; await pause()) {
    symlinkSync(socketPath, bid);
    const rivals = await liveBids(home, name, bid);
    if (rivals.length === 0) {
      symlinkSync(socketPath, bid + HELD);
      return { release };
    }
    release();
    const owner = rivals.find(({ isHeld }) => isHeld || Date.now() > deadline);
    if (owner) return owner;
  }
}

/** Runs a short update that no other process or caller may overlap, waiting for its turn. */
export async function withClaim<T>(home: string, name: string, update: () => Promise<T> | T): Promise<T> {
  for (const deadline = Date.now() + WAIT_LIMIT_MS; ; await pause()) {
    const held = await claim(home, name);
    if ("release" in held) {
      try {
        return await update();
      } finally {
        held.release();
      }
    }
    if (Date.now() > deadline) {
      throw new Fault("busy", `Process ${held.pid} has held "${name}" for too long.`, {
        remedy: "End or resume that process, then try again.",
      });
    }
  }
}

export const findOwner = async (home: string, name: string): Promise<Owner | undefined> =>
  (await liveBids(home, name)).find(({ isHeld }) => isHeld);

export const allOwners = async (home: string): Promise<Owner[]> =>
  (await liveBids(home)).filter(({ isHeld }) => isHeld);

const pause = (): Promise<void> => sleep(2 + Math.random() * 20);

/** Also clears away what dead processes left. */
async function liveBids(home: string, only?: string, ownBid?: string): Promise<(Owner & { isHeld: boolean })[]> {
  const folder = join(home, "claims");
  const bids = [];
  for (const entry of existsSync(folder) ? readdirSync(folder) : []) {
    const [name = "", pid] = entry.split("@");
    const file = join(folder, entry);
    if (file === ownBid || (only !== undefined && name !== only)) continue;
    const socketPath = unlessGone(() => readlinkSync(file));
    if (socketPath === undefined) continue;
    if (await isListening(socketPath)) bids.push({ name, pid: Number(pid), socketPath, isHeld: entry.endsWith(HELD) });
    else for (const stale of [file, socketPath]) remove(stale);
  }
  return bids;
}

// Not rmSync, which on some Node versions leaves a link whose target is gone.
const remove = (file: string): void => unlessGone(() => unlinkSync(file));

function unlessGone<T>(action: () => T): T | undefined {
  try {
    return action();
  } catch (error) {
    if (errnoOf(error) === "ENOENT") return undefined;
    throw error;
  }
}
