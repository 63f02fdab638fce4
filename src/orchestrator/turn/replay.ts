import { inJson } from "../../core/json.ts";
import type { RecordedReply } from "../../journal/recording.ts";
import type { Agent } from "../agent.ts";

/** Under --replay: the replies that this agent has yet to get, with the recorded folder replaced by its own. */
export function recordedReplies({ crew, casting, state, root }: Agent): RecordedReply[] | undefined {
  if (!crew.setup.recording) return undefined;
  const recorded = crew.setup.recording.get(casting);
  if (!recorded) return [];
  const replies = JSON.stringify(recorded.replies.slice(state.replyCount));
  return JSON.parse(recorded.root === "/" ? replies : replies.split(inJson(recorded.root)).join(inJson(root)));
}
