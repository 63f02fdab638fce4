import type { Rule } from "../settings/rule-syntax.ts";
import type { Clearance, Verdict } from "./access.ts";

/** Why a call, or one part of a command, cannot simply run. */
export type Objection =
  | { decision: "deny"; reason: string }
  /** `rule` is the allow rule that would lift it. */
  | { decision: "ask"; reason: string; rule?: string; isGuarded?: boolean };

export const deny = (reason: string): Objection => ({ decision: "deny", reason });
export const ask = (reason: string, rule?: string): Objection => ({ decision: "ask", reason, rule });
/** A question that stands in for a deny rule or keeps a secret, so that a hook's yes does not answer it. */
export const guardedAsk = (reason: string, rule?: string): Objection => ({
  decision: "ask",
  reason,
  rule,
  isGuarded: true,
});

export const deniedBy = (rule: Rule, what: string): Objection => deny(`The deny rule ${rule.text} covers ${what}.`);
export const askedBy = (rule: Rule, what: string): Objection => ask(`The ask rule ${rule.text} covers ${what}.`);

const MAX_REASONS = 3;

/** Deny beats ask beats allow. Rules are offered only when together they lift every objection. */
export function verdictOf(found: readonly (Objection | undefined)[], clearance: Clearance): Verdict {
  const denial = found.find((objection) => objection?.decision === "deny");
  if (denial) return denial;
  const questions = found.filter((objection) => objection?.decision === "ask");
  if (questions.length === 0) return { decision: "allow", ...clearance };
  const reason = [...new Set(questions.map((question) => question.reason))].slice(0, MAX_REASONS).join(" ");
  const rules = questions.flatMap((question) => question.rule ?? []);
  const guard = questions.some((question) => question.isGuarded) && { isGuarded: true };
  return {
    decision: "ask",
    reason,
    ...guard,
    rules: rules.length < questions.length ? [] : [...new Set(rules)],
    ...clearance,
  };
}
