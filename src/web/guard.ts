// Whoever can use the page can read the code and approve commands, so every request passes through here.
import { timingSafeEqual } from "node:crypto";
import type { MiddlewareHandler } from "hono";
import { hashOf } from "../core/text.ts";

const HEADERS = {
  "Content-Security-Policy": [
    "default-src 'none'",
    "script-src 'self'",
    "style-src 'self'",
    "img-src 'self'",
    "connect-src 'self'",
    "base-uri 'none'",
    "form-action 'none'",
    "frame-ancestors 'none'",
    "require-trusted-types-for 'script'",
  ].join("; "),
  "Cache-Control": "no-store",
  "Cross-Origin-Opener-Policy": "same-origin",
  "Cross-Origin-Resource-Policy": "same-origin",
  // The token is in the address.
  "Referrer-Policy": "same-origin",
  "X-Content-Type-Options": "nosniff",
};

/** Any other name is a site that has pointed its own at this machine. The port may differ, through a tunnel. */
const OWN_HOST = /^(127\.0\.0\.1|localhost)(:\d+)?$/;

const isSame = (a: string, b: string): boolean => timingSafeEqual(Buffer.from(hashOf(a)), Buffer.from(hashOf(b)));

/** The token is the first part of the path. A cookie would also go to every other port of this machine. */
export const guard =
  (token: string): MiddlewareHandler =>
  async (context, next) => {
    const { req } = context;
    for (const [name, value] of Object.entries(HEADERS)) context.header(name, value);
    const [host = "", origin] = [req.header("host"), req.header("origin")];
    const isOwnOrigin = origin === undefined ? req.method === "GET" : origin === `http://${host}`;
    if (!OWN_HOST.test(host) || !isOwnOrigin) return context.text("Only this machine's own page is served.", 403);
    if (!isSame(req.path.split("/")[1] ?? "", token))
      return context.text("Open the whole address that `runtime web` printed.", 401);
    return next();
  };
