import type { Command, CommandResult } from "./command.ts";

/** From the orchestrator to the launcher. */
export type Order =
  | { type: "start"; id: number; command: Command; streamsStdout: boolean; keepsStdinOpen: boolean }
  | { type: "write"; id: number; text: string }
  | { type: "take"; id: number }
  | { type: "end"; id: number };

/** From the launcher. Each `start` gets `failed` or `exited`, and nothing follows `failed` or `gone`. */
export type Report =
  | { type: "failed"; id: number; reason: string }
  | { type: "started"; id: number; pid: number }
  | { type: "stdout"; id: number; text: string }
  | { type: "taken"; id: number; text: string }
  /** `isGone` stands for a `gone` straight after. */
  | { type: "exited"; id: number; result: CommandResult; isGone: boolean }
  /** None of the command's processes is left. */
  | { type: "gone"; id: number };
