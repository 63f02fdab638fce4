import { useEffect, useState } from "preact/hooks";

const POLL_MS = 500;

/** Rejects with the server's own words. */
export async function request<T>(path: string, body?: object): Promise<T> {
  const init = body && { method: "POST", body: JSON.stringify(body) };
  const response = await fetch(`api/batches${path}`, init).catch(() => {
    throw new Error("runtime web has stopped. Start it again, and open the address that it prints.");
  });
  if (!response.ok) throw new Error(await response.text());
  return response.json();
}

/**
 * Calls `step` for as long as the component lives and the page is in sight: at once again when it gives true, and
 * otherwise after a pause. Gives the error of the last call, if it failed.
 */
export function usePolling(step: () => Promise<unknown>, pauseMs = POLL_MS): string | undefined {
  const [error, setError] = useState<string>();
  useEffect(() => {
    let isLive = true;
    void (async () => {
      while (isLive) {
        const outcome = await step().catch((failure: Error) => failure);
        setError(outcome instanceof Error ? outcome.message : undefined);
        if (outcome !== true) await new Promise((done) => setTimeout(() => requestAnimationFrame(done), pauseMs));
      }
    })();
    return () => {
      isLive = false;
    };
  }, []);
  return error;
}
