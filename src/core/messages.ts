// The flat message chain. Import these as types wherever possible: building schemas costs start-up time.
import * as z from "zod";

export const ToolCall = z.object({
  id: z.string(),
  name: z.string(),
  /** `{}` when the arguments were malformed, so that broken JSON never goes back to a provider. */
  input: z.record(z.string(), z.unknown()),
  /** Why the arguments cannot be used. Such a call is answered with this text, and never run. */
  malformed: z.string().optional(),
});
export type ToolCall = z.infer<typeof ToolCall>;

export const Image = z.object({ mediaType: z.string(), base64: z.string() });
export type Image = z.infer<typeof Image>;

const UserMessage = z.object({ role: z.literal("user"), text: z.string() });
type UserMessage = z.infer<typeof UserMessage>;

export const AssistantMessage = z.object({
  role: z.literal("assistant"),
  text: z.string(),
  /** Reasoning as shown to people. What goes back to the provider is in `native`. */
  reasoning: z.string().optional(),
  calls: z.array(ToolCall),
  /** Signatures and the like, opaque outside src/model. They name calls by position, since ids may be reassigned. */
  native: z.object({ origin: z.string(), data: z.unknown() }).optional(),
});
export type AssistantMessage = z.infer<typeof AssistantMessage>;

export const ToolMessage = z.object({
  role: z.literal("tool"),
  callId: z.string(),
  text: z.string(),
  isError: z.boolean().optional(),
  images: z.array(Image).optional(),
});
export type ToolMessage = z.infer<typeof ToolMessage>;

export type Message = UserMessage | AssistantMessage | ToolMessage;

export const Todo = z.object({ content: z.string(), status: z.enum(["pending", "in_progress", "completed"]) });
export type Todo = z.infer<typeof Todo>;
