// Cuts our bundled copy of LangChain off from the process around it, which may use LangChain for itself. Left alone, it
// uploads every run when a LangSmith variable is set or a caller is being traced, prints when LANGCHAIN_VERBOSE is, and
// takes a calling graph's callbacks and checkpointer for its own.
import { CallbackManager } from "@langchain/core/callbacks/manager";
import type { RunnableConfig } from "@langchain/core/runnables";
import { AsyncLocalStorageProviderSingleton as ambient } from "@langchain/core/singletons";

let current: RunnableConfig | undefined;

// Every tracer and logger is attached here.
CallbackManager._configureSync = () => undefined;
// These two would share one AsyncLocalStorage with every other copy in the process.
ambient.getRunnableConfig = () => current;
ambient.runWithConfig = (_, callback) => callback();

/** For `interrupt`, which takes no config but looks for one around it. */
export function withConfig<T>(config: RunnableConfig, synchronous: () => T): T {
  current = config;
  try {
    return synchronous();
  } finally {
    current = undefined;
  }
}
