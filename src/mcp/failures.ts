// The SDK's errors, told apart and put in a few words.
import { SdkError, SdkErrorCode, SdkHttpError } from "@modelcontextprotocol/client";
import { rootCauseOf } from "../core/fault.ts";
import { oneLine } from "../core/text.ts";
import type { Definition } from "./definition.ts";

export const isTimeout = (error: unknown): boolean =>
  error instanceof SdkError && error.code === SdkErrorCode.RequestTimeout;

export const hasStatus = (error: unknown, ...statuses: number[]): error is SdkHttpError =>
  error instanceof SdkHttpError && statuses.includes(error.status);

export const wordsOf = (error: unknown): string => oneLine(rootCauseOf(error), 2000);

/** Why a server could not be started or reached, with the remedy where one is known. */
export function causeOf(error: unknown, { name, target }: Definition): string {
  if (hasStatus(error, 404, 405)) {
    return `it answered HTTP ${error.status}; check its "url", and for the older transport give it "type": "sse"`;
  }
  if (hasStatus(error, 401, 403)) {
    const hasToken = "url" in target && new Headers(target.headers).has("authorization");
    const remedy = hasToken
      ? 'check the token in its "headers"'
      : `sign in with \`runtime mcp login ${name}\`, or give it a token in "headers"`;
    return `it refused access (HTTP ${error.status}); ${remedy}`;
  }
  return wordsOf(error);
}
