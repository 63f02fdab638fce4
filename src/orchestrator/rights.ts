import type { Policy } from "../permissions/policy.ts";
import type { Agent } from "./agent.ts";
import type { Profile } from "./setup/profile.ts";
import type { Setup } from "./setup/setup.ts";

/** What an agent may do, and which tools it is shown, under one setup. */
export interface Rights {
  setup: Setup;
  policy: Policy;
  profile: Profile;
}

/** A subagent's are derived from its parent's, so they are never more. */
export function rightsOf({ crew: { setup }, placement, state, root, isOnMainThread }: Agent): Rights {
  const { parent, worktree } = placement;
  if (!parent)
    return { setup, profile: setup.profile, policy: isOnMainThread ? setup.policy : setup.policy.at(root, worktree) };
  const type = setup.agentType(state.started.agentType);
  const policy = type.isReadOnly ? parent.policy.readOnly() : parent.policy;
  return { setup, profile: parent.profile.child(type), policy };
}
