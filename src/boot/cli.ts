#!/usr/bin/env node
import { loadBundle } from "./load-bundle.ts";

const command = process.argv[2] ?? "";
// Node 24 lets a busy thread's nursery grow to 64 MiB, a fifth of a big batch's memory, and is no faster for it.
// Workers then keep the size that they start with. This comes first, since a code cache holds only under equal flags.
if ((command === "batch" || command === "start") && process.versions.node.startsWith("24.")) {
  process.getBuiltinModule("node:v8").setFlagsFromString("--semi-space-growth-factor=1 --min-semi-space-size=8");
}
const bundle = loadBundle("cli", ["run", "batch", "start"].includes(command) ? command : "other");
process.once("exit", (status) => status === 0 && bundle.saveCache());
