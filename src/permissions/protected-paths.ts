import { basename } from "node:path";

/** What governs the agent or runs later, wherever it lies. */
export const GOVERNING_NAMES = [".git", ".runtime", ".claude", ".mcp.json", ".envrc"];

/** Under the home folder: where logins and keys are usually kept. */
export const CREDENTIALS = [
  ".ssh",
  ".gnupg",
  ".aws",
  ".azure",
  ".kube",
  ".docker",
  ".netrc",
  ".npmrc",
  ".pypirc",
  ".pgpass",
  ".git-credentials",
  ".password-store",
  ".vault-token",
  ".bash_history",
  ".zsh_history",
  ".claude.json",
  ".claude/.credentials.json",
  ".codex/auth.json",
  ".cargo/credentials.toml",
  ".cache/huggingface/token",
  ".config/gcloud",
  ".config/gh",
  ".config/git/credentials",
  ".local/share/keyrings",
  ".terraform.d/credentials.tfrc.json",
  "Library/Keychains",
];

/** Under the home folder: what the user's next shell or git command runs. */
export const STARTUP_FILES = [
  ".bashrc",
  ".bash_profile",
  ".profile",
  ".zshrc",
  ".zshenv",
  ".zprofile",
  ".gitconfig",
  ".config/git",
  ".config/fish",
];

// Names are compared in lower case, as macOS and some Linux mounts do.

/** `.env`, `.env.local` and the like, but not the templates that projects publish, nor a folder (`.env/`). */
export const isEnvFile = (path: string): boolean =>
  /^\.env(\.|$)/i.test(basename(path)) && !/(\.(example|sample|template|dist)|\/)$/i.test(path);

export const isGoverningName = (name: string): boolean => GOVERNING_NAMES.includes(name.toLowerCase());

/** Provider keys are in the environment of our own processes. */
export const isProcessMemory = (path: string): boolean => /^\/proc\/.*\/(environ|mem)$/.test(path);
