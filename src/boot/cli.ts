#!/usr/bin/env node
import { loadBundle } from "./load-bundle.ts";

const command = process.argv[2] ?? "";
const bundle = loadBundle("cli", ["run", "batch", "start"].includes(command) ? command : "other");
process.once("exit", (status) => status === 0 && bundle.saveCache());
