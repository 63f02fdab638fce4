import { spawnSync } from "node:child_process";
import { chmodSync } from "node:fs";
import fc from "fast-check";
import { expect, test } from "vitest";
import { createGate, lines } from "./gate.ts";

test("allow rules match exactly, by whole-word prefix or by glob, and each part needs one", async () => {
  const { misjudged } = createGate();
  const allow = [
    "Bash(make test)",
    "Bash(python -m pytest:*)",
    "Bash(npm run *)",
    "Bash(git * main)",
    'Bash(say "a b")',
    "Bash(timeout:*)",
    "Bash(DEBUG=1 make:*)",
  ];
  const wrong = await misjudged(
    { allow },
    {
      allow: lines`
        make test
        make  "test" 2>&1 | tail -5
        /usr/bin/make test
        CI=1 timeout 60 make test
        DEBUG=1 make all
        python -m pytest
        cd src && python -m pytest -k 'a|b; c' "$NAME"
        npm run build && npm run lint
        bash -c 'npm run build'
        git merge main
        say "a b"`,
      ask: lines`
        make test all
        make
        ./make test
        MAKEFILES=x make test
        python -m pytestx
        npm runx
        npm run build && npm publish
        npm run $(npm publish)
        npm run build > log.txt
        git merge x; touch main
        timeout 5 npm publish
        sudo make test
        make test "`,
    },
  );
  expect(wrong).toEqual([]);
});

const HIDDEN_PUSHES = [
  "git status\ngit push",
  "cat <<END\n$(git push)\nEND",
  "echo `git push`",
  // biome-ignore lint/suspicious/noTemplateCurlyInString: shell syntax
  "echo ${x:-$(git push)}",
  "git pu\\\nsh",
  ...lines`
    git push
    git push origin main
    git fetch && git push
    true || git push &
    CI=1 git push
    env -i A=1 git push
    env -S 'git push'
    timeout -s KILL 60 git push
    nice -5 nohup git push
    sudo -u me git push
    flock lock git push
    watch -n 1 'git push'
    uv run git push
    git -C app push
    git -c a=b --no-pager push
    /usr/bin/git push
    "git" 'push'
    \git $'\x70ush'
    git {push,origin}
    bash -ec "sh -c 'git push'"
    zsh -c 'git push'
    eval git push
    trap 'git push' EXIT
    f() { git push; }
    if true; then (git push); fi
    case x in x) git push;; esac
    cat <(git push)
    x=$(git push)
    ls > "$(git push)"
    echo $(( $(git push) ))
    echo origin | xargs git push
    find . -exec git push ';'
    rm -rf x
    rm -fr x
    rm -r -f x
    rm x --recursive --force
    ls | xargs -n 1 rm -rf`,
];
const UNKNOWABLE = lines`
  $GIT push
  git "$WHAT"
  git pu*
  echo push | xargs git
  echo git push | sh
  bash <<< 'git push'
  bash -c "$SCRIPT"
  eval "$SCRIPT"
  source <(echo git push)
  git -c alias.p=push p
  ls | xargs -I % sh -c %
  git status 'a`;
const BYSTANDERS = lines`
  git stash push
  git commit -m push
  git commit -m "$(date)"
  git pushd
  rm -r x
  rm -f *.tmp
  ls | xargs grep push
  touch 'a; git push'`;

test.each(["ask", "edits", "bypass"] as const)(
  "in %s mode a deny rule finds its command however it is written",
  async (mode) => {
    const { misjudged } = createGate();
    const rights = { mode, allow: ["Bash"], deny: ["Bash(git push:*)", "Bash(rm -rf:*)"] };
    expect(await misjudged(rights, { deny: HIDDEN_PUSHES, allow: BYSTANDERS })).toEqual([]);
    expect(await misjudged(rights, { [mode === "bypass" ? "deny" : "ask"]: UNKNOWABLE })).toEqual([]);
  },
);

test("an ask rule beats an allow rule and the read-only table, and asks nothing in bypass", async () => {
  const { misjudged } = createGate();
  const rules = { allow: ["Bash"], ask: ["Bash(git push:*)", "Bash(rm -rf:*)", "Bash(ls)"] };
  expect(await misjudged(rules, { ask: [...HIDDEN_PUSHES, ...UNKNOWABLE, "ls"] })).toEqual([]);
  expect(await misjudged({ ...rules, mode: "bypass" }, { allow: ["git push", "$GIT push"] })).toEqual([]);
});

test("a command that is allowed is still held to the rules on the paths that it names", async () => {
  const { misjudged } = createGate({ ".env": "", "secrets.txt": "", "a.txt": "", "locked/x": "" });
  const deny = ["Read(secrets.txt)", "Edit(locked/**)"];
  const denied = [
    "cat secrets.txt",
    "cp secrets.txt b",
    "base64 s*",
    "rm -r locked",
    "echo > locked/y",
    "sed -i 1d locked/x",
    "grep -r x .",
  ];
  const wrong = await misjudged(
    { allow: ["Bash"], deny },
    {
      deny: denied,
      ask: ["cp .env b", "rm -rf .git", "tee .claude/settings.json", "echo > .mcp.json", "cp a.txt ~/.bashrc"],
      allow: ["cp locked/x b", "echo secrets.txt >> .gitignore", "base64 a.txt"],
    },
  );
  expect(wrong).toEqual([]);
  expect(await misjudged({ mode: "bypass", deny }, { deny: denied, allow: ["rm -rf .git"] })).toEqual([]);
});

test("the rules that a question offers let that command pass, and not its neighbour", async () => {
  const { policyWith, judge, world } = createGate({ ".env": "" });
  const cases = [
    ["npm install", ["Bash(npm install)"], "npm install left-pad"],
    ["ls && timeout 9 make 'a b' | tee log", ["Bash(make 'a b')", "Bash(tee log)"], "make a b"],
    ["rm *.tmp", ["Bash(rm \\*.tmp)"], "rm -r src a.tmp"],
    ["echo x > notes.md", ["Edit(./notes.md)"], "echo x > src/notes.md"],
    ["cat ../a", [`Read(/${world.root}/a)`], "cat ../b"],
    ["grep -r x .", ["Read(./.env)"], "cat src/.env"],
    ["f=a; rm $f", ["Bash(f=a; rm $f)"], "f=b; rm $f"],
    ["A=1 make", ["Bash(A=1 make)"], "A=2 make"],
    [`node ${world.project}/x.js`, ["Bash(node <root>/x.js)"], "node /x.js"],
    ["$CC x.c", ["Bash($CC x.c)"], "$CC y.c"],
  ] as const;
  for (const [command, rules, neighbour] of cases) {
    const deny = ["Bash(curl:*)"];
    expect(await judge(policyWith({ deny }), command)).toMatchObject({ decision: "ask", rules });
    const policy = policyWith({ deny, allow: [...rules] });
    expect([command, (await judge(policy, command)).decision, (await judge(policy, neighbour)).decision]).toEqual([
      command,
      "allow",
      "ask",
    ]);
  }
  expect(await judge(policyWith(), "make > .git/config")).toMatchObject({ decision: "ask", rules: [] });
});

test("no composition of a denied command with allowed ones gets it run", async () => {
  const { policyWith, judge, world } = createGate({
    "../bin/launch": '#!/bin/sh\n[ "$1" != now ] || : > "$HOME/ran"\n',
  });
  chmodSync(world.path("../bin/launch"), 0o755);
  const env = { ...world.env, PATH: `${world.root}/bin:${world.env.PATH}` };
  const quote = (text: string) => `'${text.replaceAll("'", "'\\''")}'`;
  const allowed = fc.constantFrom("true", "false", "echo ok", "ls", "launch later");
  const denied = fc
    .tuple(
      fc.constantFrom(
        "",
        "A=1 ",
        "env ",
        "env -u A ",
        "timeout 9 ",
        "nice -n 1 ",
        "command ",
        "time ",
        "! ",
        "2>&1 ",
        "xargs ",
      ),
      fc.constantFrom(
        "launch",
        "'launch'",
        'la"un"ch',
        "\\launch",
        "$'\\x6caunch'",
        `${world.root}/bin/launch`,
        "../bin/laun?h",
        "$(echo launch)",
        "{launch,now}",
      ),
      fc.constantFrom(" now", " 'now' x", " \\\nnow", " n''ow", " $(echo now)", " {now,x}", "$IFS'now'"),
    )
    .map((parts) => parts.join(""));
  const forms: ((inner: string, other: string) => string)[] = [
    ...[";", "&&", "||", "|", "|&", "&", "\n", " # note\n"].flatMap((joint) => [
      (inner, other) => `${other} ${joint} ${inner}`,
      (inner, other) => `${inner} ${joint} ${other}`,
    ]),
    (inner) => `( ${inner} )`,
    (inner) => `{ ${inner}; } 2>/dev/null`,
    (inner) => `echo "$( ${inner} )"`,
    (inner) => `echo \`${inner.replace(/[\\`]/g, "\\$&")}\``,
    (inner) => `echo \${unset:-$( ${inner} )}`,
    (inner) => `v=$( ${inner} )`,
    (inner) => `cat <( ${inner} )`,
    (inner) => `cat <<< "$( ${inner} )"`,
    (inner) => `{ cat <<END\n$( ${inner} )\nEND\n}`,
    (inner) => `[[ -n $( ${inner} ) ]]`,
    (inner, other) => `if ${other}; then ${inner}; else ${inner}; fi`,
    (inner) => `for i in 1; do ${inner}; done`,
    (inner) => `case a in a) ${inner};; esac`,
    (inner) => `f() { ${inner}; }; f`,
    (inner) => `bash -c ${quote(inner)}`,
    (inner) => `eval ${quote(inner)}`,
    (inner) => `trap ${quote(inner)} EXIT`,
    (inner) => `echo ${quote(inner)} | bash`,
    (inner) => `find . -maxdepth 0 -exec bash -c ${quote(inner)} ';'`,
  ];
  const composed = fc
    .tuple(denied, fc.array(fc.tuple(fc.constantFrom(...forms), allowed), { maxLength: 4 }))
    .map(([inner, layers]) => layers.reduce((done, [form, other]) => form(done, other), inner));
  const policies = (["ask", "bypass"] as const).map((mode) =>
    policyWith({ mode, env, allow: ["Bash"], deny: ["Bash(launch now:*)"] }),
  );

  const isNeverAllowed = async (command: string) => {
    for (const policy of policies) expect((await judge(policy, command)).decision).not.toBe("allow");
  };
  await fc.assert(fc.asyncProperty(composed, isNeverAllowed), { seed: 3, numRuns: 2000 });

  // The compositions are real threats: left alone, bash runs the denied command in most of them.
  const ran = fc.sample(composed, { seed: 3, numRuns: 40 }).filter((command) => {
    const script = `rm -f ~/ran; ( ${command}\nwait ); test -e ~/ran`;
    return spawnSync("bash", ["-c", script], { cwd: world.project, env, stdio: "ignore" }).status === 0;
  });
  expect(ran.length).toBeGreaterThan(20);
});

test("huge and deeply nested commands get a verdict", async () => {
  const { misjudged } = createGate();
  const ask = [
    "$(".repeat(5000),
    `${"env ".repeat(5000)}ls`,
    "x;".repeat(6000),
    `${"sudo -a b ".repeat(200)}x`,
    `sed '${"/a/p;".repeat(20_000)}w'`,
  ];
  expect((await misjudged({ deny: ["Bash(curl:*)"] }, { ask })).map((line) => line.slice(-200))).toEqual([]);
});
