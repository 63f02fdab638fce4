import { closest, distance } from "fastest-levenshtein";
import { listSessions } from "../../client/list-sessions.ts";
import { MODE_SUMMARIES } from "../../client/mode-summaries.ts";
import { ownSession } from "../../client/stored.ts";
import { Fault } from "../../core/fault.ts";
import { clock } from "../../core/figures.ts";
import { isSessionId } from "../../core/ids.ts";
import { undoneLines } from "../../core/undone.ts";
import { commandNamed } from "../../extensions/skills.ts";
import type { Composer } from "./composer.ts";
import type { Option } from "./picker.ts";
import type { SessionView } from "./session-view.ts";
import { type Block, noteBlock, promptBlock } from "./views/blocks.ts";
import { agentsBlock, costBlock, helpBlock, todosBlock, toolsBlock } from "./views/reports.ts";

/** What a command can reach. */
export interface Controls {
  view: SessionView;
  draft: Composer;
  print(block: Block): void;
  /** Resolves with the index chosen, or with nothing on Esc. */
  pick(title: string, options: Option[], selected?: number): Promise<number | undefined>;
  leave(): void;
}

export interface CommandHelp {
  name: string;
  argumentHint?: string;
  description: string;
}

interface SlashCommand extends CommandHelp {
  run(controls: Controls, argument: string): unknown;
}

const MAX_LISTED_SESSIONS = 100;

async function chooseMode({ view, pick, print }: Controls, typed: string): Promise<void> {
  const modes = Object.keys(MODE_SUMMARIES);
  const options = Object.entries(MODE_SUMMARIES).map(([label, note]) => ({ label, note }));
  const mode = typed || modes[(await pick("Mode", options, modes.indexOf(view.info.mode))) ?? -1];
  if (!mode) return;
  if (!modes.includes(mode)) {
    throw new Fault("bad_usage", `There is no mode "${mode}".`, { remedy: `Choose from ${modes.join(", ")}.` });
  }
  view.info = await view.session.configure({ mode });
  print(noteBlock(`In ${view.info.mode} mode, ${MODE_SUMMARIES[view.info.mode]}.`));
}

async function chooseModel({ view, print }: Controls, model: string): Promise<void> {
  if (!model) return print(noteBlock(`The model is ${view.info.model}. \`/model NAME\` changes it.`));
  view.info = await view.session.configure({ model });
  print(noteBlock(`From the next prompt on, the model is ${view.info.model}.`));
}

/** Turns to another session, and says how to come back to this one if it is still at work. */
async function moveOn({ view, print }: Controls, move: () => Promise<unknown>): Promise<void> {
  const { session, conversation } = view;
  const { id } = session;
  await view.turnTo(() => move().then(() => session));
  if (conversation.work.main.isRunning) print(noteBlock(`${id} goes on working. \`/resume ${id}\` returns to it.`));
}

async function resume(controls: Controls, typed: string): Promise<void> {
  const { session } = controls.view;
  const isOther = (id: string): boolean => isSessionId(id) && id !== session.id;
  const others = await listSessions(session.context, MAX_LISTED_SESSIONS, isOther);
  if (typed === session.id) return controls.print(noteBlock("That is this session."));
  if (!typed && others.length === 0) return controls.print(noteBlock("This project has no other session."));
  const options = others.map(({ title, status, updatedAt }) => ({
    label: title,
    note: `${clock(Date.now() - updatedAt)} ago${status === "done" ? "" : ` · ${status}`}`,
  }));
  const id = typed
    ? await ownSession(typed, session.context)
    : others[(await controls.pick("Resume", options)) ?? -1]?.id;
  if (id) await moveOn(controls, () => session.switchTo(id));
}

async function rewind(controls: Controls, typed: string): Promise<void> {
  const { view, draft, print, pick } = controls;
  const options = (await view.session.prompts()).map((prompt, at) => ({ label: `${at + 1}. ${prompt}` }));
  if (options.length === 0) return print(noteBlock("There is no prompt to go back to yet."));
  const index = typed ? Number(typed) - 1 : await pick("Go back to just before", options, options.length - 1);
  if (index === undefined) return;
  await moveOn(controls, async () => draft.setText(await view.session.rewind(index + 1)));
  print(noteBlock(`This is a fork, from just before prompt ${index + 1}. No file was changed.`));
}

function goOn({ view, print }: Controls): unknown {
  return view.info.isUnfinished ? view.session.resume() : print(noteBlock("No turn is unfinished."));
}

function compact({ view: { session, conversation }, print }: Controls, focus: string): unknown {
  if (conversation.work.main.isRunning) print(noteBlock("The conversation will be compacted once this turn ends."));
  conversation.work.expectTurn();
  return session.submit({ kind: "compact", focus });
}

async function undo({ view: { session, conversation }, print }: Controls): Promise<void> {
  if (conversation.work.main.isRunning) return print(noteBlock("The turn is still running. Esc interrupts it."));
  const lines = undoneLines(await session.undo()).map((line) => line.replace(`${session.context.project}/`, ""));
  print({ lines: noteBlock(lines.join("\n")).lines });
}

const COMMANDS: SlashCommand[] = [
  { name: "help", description: "Keys and commands", run: ({ view, print }) => print(helpBlock(commandsOf(view))) },
  { name: "model", argumentHint: "[name]", description: "Show or change the model", run: chooseModel },
  { name: "mode", argumentHint: "[mode]", description: "Change what needs your approval", run: chooseMode },
  {
    name: "tools",
    description: "The tools that the model has",
    run: async ({ view, print }) => print(toolsBlock(await view.refresh())),
  },
  { name: "todos", description: "The todo list", run: ({ view, print }) => print(todosBlock(view.conversation.work)) },
  {
    name: "agents",
    description: "Running subagents, and the types there are",
    run: ({ view, print }) => print(agentsBlock(view.info, view.conversation.work)),
  },
  {
    name: "cost",
    description: "Tokens, cost and context used",
    run: ({ view, print }) => print(costBlock(view.info, view.conversation.work)),
  },
  { name: "compact", argumentHint: "[focus]", description: "Summarise the conversation to make room", run: compact },
  { name: "continue", description: "Finish an interrupted or failed turn", run: goOn },
  { name: "undo", description: "Put back the files that the last turn edited", run: undo },
  { name: "rewind", argumentHint: "[number]", description: "Fork from just before an earlier prompt", run: rewind },
  { name: "resume", argumentHint: "[id]", description: "Turn to another session of this project", run: resume },
  {
    name: "clear",
    description: "Start a new session",
    run: (controls) => moveOn(controls, () => controls.view.session.switchTo()),
  },
  { name: "exit", description: "Leave; a running turn goes on", run: ({ leave }) => leave() },
];

/** The client's own commands, then the project's commands and skills, which the host expands. */
export const commandsOf = ({ info }: SessionView): CommandHelp[] => [
  ...COMMANDS,
  ...info.commands.filter(({ name }) => !COMMANDS.some((own) => own.name === name)),
];

/** Carries out `text` if it is one of the client's commands. False when it is for the model, as a path would be. */
export function runCommand(text: string, controls: Controls): false | Promise<unknown> {
  const [, name, argument = ""] = /^\/([\w:-]+)(?:\s+(.*))?$/s.exec(text) ?? [];
  if (name === undefined) return false;
  const own = COMMANDS.find((command) => command.name === name);
  if (own) {
    controls.print(promptBlock(text));
    return (async () => own.run(controls, argument))();
  }
  if (commandNamed(name, controls.view.info.commands)) return false;
  const names = commandsOf(controls.view).map((command) => command.name);
  const nearest = closest(name, names);
  const isNear = distance(name, nearest) <= 2;
  // With words after it and no command like it, "/tmp is full" is a sentence.
  if (argument && !isNear) return false;
  const remedy = isNear ? `Did you mean /${nearest}?` : "/help lists those that there are.";
  return Promise.reject(new Fault("bad_usage", `There is no command /${name}.`, { remedy }));
}
