// 500 tasks, half of them in worktrees, through 50 SIGKILLs. It throws if a promise is broken. Build first, then:
//   npx tsx bench/batch-kills.ts [seed]
import { killStorm } from "../test/batch/kill-storm.ts";

console.table([await killStorm({ tasks: 500, kills: 50, concurrency: 16, seed: Number(process.argv[2] ?? 1) })]);
