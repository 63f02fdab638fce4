// What each kind of question shows, and the answers that it offers.
import { plural } from "../../core/text.ts";
import type { Answer } from "../../journal/records.ts";
import type { Question } from "../../orchestrator/calls/gate.ts";
import { askedIn, type UserQuestion } from "../../tools/ask-user-question.ts";
import { hang, quoted, shown } from "./layout.ts";
import { bold, dim, yellow } from "./style.ts";
import type { Block } from "./views/blocks.ts";
import { changedFile, diffLines } from "./views/diff.ts";

const LONG_PREVIEW_LINES = 14;
const LONG_PREVIEW_CHARS = 800;

export interface Choice {
  label: string;
  /** Selects it, as its number does. */
  letter?: string;
  /** Choosing it opens a box to write in, with this hint. */
  textHint?: string;
  /** Gives the answer, or the next form. `text` is what was written, or the numbers of the choices marked. */
  choose(text: string): Answer | Form;
}

export interface Form {
  title: string;
  isMultiple?: boolean;
  choices: Choice[];
}

/** The model's own questions, one form after another. */
function askingForm([asked, ...rest]: readonly UserQuestion[], replies: string[]): Form | undefined {
  if (!asked) return undefined;
  function reply(text: string): Answer | Form {
    const given = [...replies, text];
    return askingForm(rest, given) ?? { decision: "once", replies: given };
  }
  const labelsOf = (marked: string): string =>
    marked
      .split(" ")
      .map((number) => asked.options?.[Number(number) - 1]?.label)
      .join(", ");
  const options = (asked.options ?? []).map(
    ({ label, description }): Choice => ({
      label: description ? `${label}: ${description}` : label,
      choose: (marked) => reply(marked ? labelsOf(marked) : label),
    }),
  );
  const own: Choice = { label: "Write an answer", textHint: "Your answer", choose: reply };
  return { title: asked.question, isMultiple: asked.multiSelect, choices: [...options, own] };
}

export const formFor = (question: Question): Form => askingForm(askedIn(question), []) ?? approvalForm(question);

function approvalForm(question: Question): Form {
  const { tool, rules, preview } = question;
  const always: Choice = {
    label: `Always, in this project: ${rules.join(", ")}`,
    letter: "a",
    choose: () => ({ decision: "always" }),
  };
  const lineCount = preview.trimEnd().split("\n").length;
  const what =
    tool === "Bash" ? "Run this command" : fileOf(question) ? "Make this change" : `Allow this call of ${tool}`;
  // The start of a long one may have scrolled out of sight.
  const isLong = lineCount > LONG_PREVIEW_LINES || preview.length > LONG_PREVIEW_CHARS;
  const isCut = /^\[runtime cut \d+ \w+ here\]$/m.test(preview);
  const extent = isCut ? "too long to show whole: part is cut above" : `${plural(lineCount, "line")}, all shown above`;
  return {
    title: `${what}${isLong ? ` (${extent})` : ""}?`,
    choices: [
      { label: "Yes, once", letter: "y", choose: () => ({ decision: "once" }) },
      ...(rules.length > 0 ? [always] : []),
      {
        label: "No, and say what to do instead",
        letter: "n",
        textHint: "A reason for the model, or just Enter",
        choose: (reason) => ({ decision: "no", reason: reason || undefined }),
      },
    ],
  };
}

/** Only these tools write their own diff: any other preview that looks like one is shown as the text it is. */
const fileOf = ({ tool, preview }: Question): string | undefined =>
  tool === "Edit" || tool === "Write" ? changedFile(preview) : undefined;

/** The exact command or diff, whole, for scroll-back. The model's own questions are in their forms instead. */
export function previewBlock(question: Question): Block | undefined {
  const { tool, preview, reason } = question;
  if (askedIn(question).length > 0) return undefined;
  const file = fileOf(question);
  const title = bold(shown(tool)) + (file ? shown(`(${file})`) : "");
  return {
    lines: (width) => [
      ...hang(bold(yellow("? ")), `${title} ${dim(`· ${shown(reason)}`)}`, width),
      ...(file ? diffLines(preview, width) : quoted(preview, width)),
    ],
  };
}
