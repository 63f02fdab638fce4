import { Fault, rootCauseOf } from "../../core/fault.ts";
import { entryPoint } from "../../core/installation.ts";
import { oneLine } from "../../core/text.ts";
import type { ToolResult } from "../../core/tool-result.ts";
import { hostOf } from "../../permissions/private-address.ts";
import { refusal } from "../refusal.ts";
import { type ToolContext, textBudget } from "../tool.ts";
import { decode } from "./charset.ts";
import { type Download, download, MAX_BODY_BYTES } from "./download.ts";

const MAX_REDIRECTS = 10;
const FETCH_SECONDS = 30;
const CONVERT_SECONDS = 20;
const MAX_PAGE_CHARS = 30_000;

/** Each redirect is judged as a call of its own would be, but for one within the host that was just approved. */
async function follow(start: URL, { caller, signal }: ToolContext): Promise<Download & { url: URL }> {
  const deadline = AbortSignal.timeout(FETCH_SECONDS * 1000);
  const either = AbortSignal.any([signal, deadline]);
  let url = start;
  for (let hops = 0; hops <= MAX_REDIRECTS; hops++) {
    const got = await download(url, caller, either).catch((error) => {
      if (error instanceof Fault) throw error;
      const cause = deadline.aborted ? `it took over ${FETCH_SECONDS} s` : rootCauseOf(error);
      throw refusal(`Could not fetch ${url}: ${cause}.`, "");
    });
    if (!got.location) return { ...got, url };
    const next = URL.canParse(got.location, url.href) ? new URL(got.location, url).href : got.location;
    const verdict = await caller.policy.judge("WebFetch", { kind: "fetch", url: next });
    const notFollowed = `${url} redirects to ${oneLine(next, 2000)}, which was not fetched.`;
    if (verdict.decision === "deny") throw refusal(notFollowed, verdict.reason);
    if (verdict.decision === "ask" && hostOf(next) !== hostOf(start.href)) {
      throw refusal(notFollowed, "That host needs its own approval: call WebFetch with that URL.");
    }
    url = new URL(next);
  }
  throw refusal(`${start} redirects more than ${MAX_REDIRECTS} times.`, "");
}

async function markdownOf(html: string, url: URL, { caller, signal }: ToolContext): Promise<string> {
  const { file, execArgv } = entryPoint("markdown");
  const { exitCode, stdout } = await caller.launcher.run(
    {
      argv: [process.execPath, "--max-old-space-size=512", ...execArgv, file, url.href],
      cwd: "/",
      env: {},
      owner: caller.id,
      stdin: html,
      timeoutMs: CONVERT_SECONDS * 1000,
      maxOutputBytes: 2 * MAX_BODY_BYTES,
      leavesNothing: true,
    },
    signal,
  );
  if (exitCode === 0) return stdout;
  throw refusal(`${url} is too large or too deeply nested to turn into Markdown.`, "Look for a plainer copy of it.");
}

export async function fetchPage(address: string, offset: number, context: ToolContext): Promise<ToolResult> {
  const start = new URL(address);
  const page = await follow(start, context);
  const { url, status, contentType, body } = page;
  const isHtml = /^(text\/html|application\/xhtml)/i.test(contentType);
  const decoded = decode(page, isHtml);
  if (/^(image\/(?!svg)|audio\/|video\/|application\/pdf)/i.test(contentType) || decoded.includes("\0")) {
    throw refusal(`${url} is not text (${oneLine(contentType, 100) || "no type given"}).`, "Download it with Bash.");
  }
  const text = isHtml ? await markdownOf(decoded, url, context) : decoded;
  const end = offset + textBudget(context, MAX_PAGE_CHARS);
  const lines = [
    status >= 300 && `[HTTP status ${status}]`,
    url.href !== start.href && `[Redirected to ${url}]`,
    text.slice(offset, end) || (offset > 0 && `[It has only ${text.length} characters.]`),
    end < text.length && `[Characters ${offset} to ${end} of ${text.length}. For more, use offset ${end}.]`,
    page.isCut && `[Only the first ${MAX_BODY_BYTES} bytes were downloaded.]`,
  ];
  return {
    text: lines.filter(Boolean).join("\n"),
    isError: status >= 300,
    display: { summary: `HTTP ${status}, ${body.length} bytes` },
  };
}
