import { render } from "preact";
import { useEffect, useState } from "preact/hooks";
import type { BatchListing } from "../api.ts";
import { BatchPage } from "./batch-page.tsx";
import { request, usePolling } from "./polling.ts";

const LIST_POLL_MS = 3000;

/** The address ends in a batch's id, or in that of the agent whose task is open. */
function useOpenId(): string | undefined {
  const read = (): string | undefined => /^#(b-[0-9a-f]+(\.\d+)?)$/.exec(location.hash)?.[1];
  const [id, setId] = useState(read);
  useEffect(() => addEventListener("hashchange", () => setId(read())), []);
  return id;
}

function App() {
  const [batches, setBatches] = useState<BatchListing[]>();
  const error = usePolling(async () => setBatches(await request<BatchListing[]>("")), LIST_POLL_MS);
  const openId = useOpenId();
  const latest = batches?.[0]?.id;
  useEffect(() => {
    if (!openId && latest) location.replace(`#${latest}`);
  }, [openId, latest]);
  const id = openId?.split(".")[0];
  if (id) return <BatchPage key={id} id={id} openAgent={openId} batches={batches ?? []} />;
  const none = "This project has no batch yet. One that you start with runtime batch will appear here.";
  return <p class="empty">{error ?? (batches?.length === 0 && none)}</p>;
}

render(<App />, document.body);
