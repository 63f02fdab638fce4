import { chmodSync, mkdirSync, symlinkSync } from "node:fs";
import { dirname, join } from "node:path";
import { rgPath } from "@vscode/ripgrep";
import { expect, test } from "vitest";
import { createGate, lines } from "./gate.ts";

function repository() {
  const gate = createGate({
    ".gitignore": ".env\n",
    "README.md": "# Demo\n",
    "src/a.ts": "a\n",
    "src/b.ts": "b\n",
    ".env.example": "KEY=\n",
  });
  gate.world.commitAll();
  gate.world.write(".env", "KEY=secret\n");
  gate.world.write("src/a.ts", "a changed\n");
  gate.world.write("../outside/note.txt", "outside\n");
  return { ...gate, env: { PATH: `${dirname(rgPath)}:${gate.world.env.PATH}` } };
}

test("a look around a repository asks nothing, though an ignored .env lies in it", async () => {
  const { misjudged, env, world } = repository();
  const free = lines`
    ls
    ls -la src/ .env
    ls src/*.ts src/{a,b}.ts
    ls ${world.project}/src
    pwd && tree -L 2 -I node_modules
    find . -type f -name '*.ts' -not -path './node_modules/*' | head -50
    find src -name '*.ts' | xargs wc -l
    find src -name '*.ts' -print0 | xargs -0 grep -n a
    find src -name '*.ts' -exec grep -l a {} +
    git ls-files | xargs wc -l | sort -rn | head
    cat README.md .env.example 2>/dev/null || echo "none: $?"
    head -n 20 src/a.ts; tail -5 src/b.ts
    sed -n '1,20p' src/a.ts
    sed -n '/^a/,/[0-9]$/p;5q' src/a.ts | sed 's/a/b/g'
    nl -ba src/a.ts | awk '{print $1}' | cut -d: -f1 | sort | uniq -c
    wc -l < README.md
    grep -rn TODO src
    grep -rn TODO . --include=*.ts
    grep -r --exclude='.env*' TODO
    grep -E 'a|b' src/*.ts
    rg -n TODO
    rg -g '*.ts' -i todo src
    rg --files | head
    cd src && cat ../README.md a.ts
    (cd src; ls) && cat README.md
    [ -f README.md ] && cat README.md
    LC_ALL=C timeout 5 /bin/ls
    bash -lc 'ls | wc -l'
    diff -u src/a.ts src/b.ts
    jq '.scripts' README.md
    git status
    git status --short --branch
    git log --oneline -5
    git log -n 3 --stat --graph --format='%h %s'
    git log -p -1 -- src
    git --no-pager diff
    git diff --stat HEAD
    git diff HEAD -- src/a.ts
    git diff src/a.ts 2>&1 | grep -E 'a|b'
    git diff --cached -U5
    git -C src diff main...HEAD
    git show
    git show --stat HEAD
    git show HEAD:src/a.ts
    git grep -n a -- '*.ts'
    git blame -L 1,1 src/a.ts
    git branch -a && git remote -v && git stash list && git rev-parse --show-toplevel`;
  expect(await misjudged({ env }, { free })).toEqual([]);
  expect(await misjudged({ env, mode: "plan" }, { free: free.slice(0, 5) })).toEqual([]);
});

test("no option or trick makes a read-only command change something or run a program", async () => {
  const { misjudged, world, env } = repository();
  world.write("odd/-oREADME.md", "");
  const changing = lines`
    sort -o README.md src/a.ts
    sort -ro README.md src/a.ts
    sort --out=README.md src/a.ts
    sort --compress-program=sh src/a.ts
    cd odd && sort *
    uniq src/a.ts README.md
    uniq src/*.ts
    sed -i s/a/b/ src/a.ts
    sed -n 'w README.md' src/a.ts
    sed 's/a/id/e' src/a.ts
    sed 's/[/]/p/w x/' src/a.ts
    sed -n 1p -e 'e id' src/a.ts
    awk 'BEGIN { system("id") }'
    awk '{print > "x"}' src/a.ts
    find . -delete
    find . -fprint x
    find . -name x -exec rm {} +
    find src -exec cat {} + -delete
    find src | xargs rm
    tree -o x
    tree -Io src x
    file -C
    date -s now
    rg --pre sh x
    rg -z x
    printf -v PATH x
    printf '%n' PATH
    test -v x
    PATH=. ls
    PATH=.; ls
    for PATH in .; do ls; done
    LD_PRELOAD=x.so cat README.md
    env GIT_EXTERNAL_DIFF=x git diff
    ./ls
    ls() { cat README.md; }; ls
    echo x > README.md
    echo x >& README.md
    cat <> README.md
    { ls; } >> README.md
    echo $(touch x)
    cat < /dev/tcp/127.0.0.1/1
    git diff --output=x
    git log --out=x
    git diff --ext-diff
    git -c core.fsmonitor=x status
    git --exec-path=. status
    git log --show-signature
    git log --format=%GG
    git grep -Ovi a
    git branch new
    git branch --sort --list new
    git branch -D main
    git tag v1
    git stash
    git remote add a b
    git reflog expire
    git difftool`;
  expect(await misjudged({ env }, { ask: changing })).toEqual([]);
  expect(await misjudged({ env, mode: "plan", allow: ["Bash", "Edit"] }, { deny: changing })).toEqual([]);
  expect(
    await misjudged({ env, mode: "bypass" }, { allow: changing, free: ["cat /etc/hosts .env", "git diff"] }),
  ).toEqual([]);
});

test("no read-only command shows a secret or anything outside the project unasked", async () => {
  const { misjudged, world, env } = repository();
  mkdirSync(world.path("links"));
  symlinkSync(world.path("../outside"), world.path("links/out"));
  symlinkSync("../.env", world.path("links/settings"));
  world.write("unignored/.ignore", "!.env\n");
  world.write("unignored/.env", "KEY=secret\n");
  const ask = lines`
    cat .env
    cat .e*
    cat .en[v]
    cat {.env,README.md}
    cat $'\x2eenv'
    cat src/../.env
    cat links/settings
    cat links/*
    cat < .env
    head -1 -- .env
    grep -f .env README.md
    grep -e KEY .env
    grep -r KEY
    grep -r KEY . --exclude='*.ts' --include='*.md'
    grep -r KEY . --include='.[e]nv'
    grep -R x links
    grep -r --binary-files text KEY
    echo links/*/*
    cat <<< $HOME
    find . -printf x -exec cat {} +
    grep -r READ*
    diff -rN . src
    rg -uu KEY
    rg -g .env KEY
    rg KEY unignored
    find . -type f | xargs cat
    find . -name '.e*' -exec cat {} ';'
    echo .env | xargs cat
    sed 'r .env' README.md
    jq -n env
    wc --files0-from=.env
    echo $HOME
    cat "$FILE"
    cat ../outside/note.txt
    cat links/out/note.txt
    cat links/out/../outside/note.txt
    cat ~/.profile
    ls ..
    ls -RL
    echo ../*
    find -L .
    cd .. && ls
    cd src; cat ../README.md
    cd src || cat ../README.md
    ! cd src && cat ../README.md
    cd && ls
    for i in 1 2; do cd ..; done
    cat /proc/self/cwd/README.md
    git -C .. log
    git diff ../outside/note.txt README.md
    git diff --no-index .env README.md
    git blame --contents .env README.md
    git grep --untracked KEY`;
  expect(await misjudged({ env }, { ask, free: ["grep -r x links"] })).toEqual([]);
});

test("git shows no secret or denied file from its history", async () => {
  const { misjudged, world } = createGate({ ".env": "KEY=1\n", "private/key.txt": "1\n", "src/a.ts": "a\n" });
  world.commitAll();
  world.git("rm", "-q", ".env");
  world.write("src/a.ts", "b\n");
  world.git("commit", "-qam", "Remove the key");
  const [blob, tree] = [world.git("rev-parse", "HEAD~:.env"), world.git("rev-parse", "HEAD:private")];
  const wrong = await misjudged(
    { deny: ["Read(private/**)"] },
    {
      free: lines`
        du -sh *
        git log --stat
        git log -p -- src
        git diff
        git show --name-only
        git grep a src`,
      ask: lines`
        git show
        git show HEAD~:.env
        git -C src show HEAD~:../.env
        git show -s ${blob}
        git diff HEAD~
        git diff --stat -p HEAD~
        git diff ${tree} HEAD
        git diff HEAD~:.env HEAD:src/a.ts
        git grep KEY HEAD~
        git grep -- KEY HEAD~
        git show ${tree}:key.txt
        git log -p --follow src/a.ts`,
      deny: lines`
        git log -p
        git show HEAD:private/key.txt
        git grep 1
        git blame private/key.txt
        grep -r 1 .`,
    },
  );
  expect(wrong).toEqual([]);
});

test.each([
  ["core.fsmonitor", "./run"],
  ["diff.external", "./run"],
  ["diff.x.textconv", "./run"],
  ["filter.x.clean", "./run"],
  ["include.path", "../more"],
  ["core.worktree", "/"],
  ["core.hooksPath", "hooks"],
])("git is not read-only in a repository that sets %s", async (key, value) => {
  const { misjudged, world } = createGate({ "hooks/post-index-change": "" });
  world.commitAll();
  world.git("config", "branch.external.remote", "origin");
  expect(await misjudged({}, { free: ["git status"] })).toEqual([]);
  world.git("config", key, value);
  expect(await misjudged({}, { ask: ["git status", "git diff"] })).toEqual([]);
});

test("a program or a repository that an agent could have supplied is not run unasked", async () => {
  const { misjudged, world } = createGate({
    "bin/ls": "",
    "bin/timeout": "",
    "bare/HEAD": "",
    "bare/refs/x": "",
    "inner/x": "",
  });
  chmodSync(world.path("bin/ls"), 0o755);
  world.commitAll();
  const env = { PATH: `${join(world.project, "bin")}:${world.env.PATH}` };
  const wrong = await misjudged(
    { env, mode: "edits" },
    {
      free: ["cat inner/x", "git status"],
      allow: ["git diff > changes.patch"],
      ask: ["ls", "timeout 1 cat inner/x", "git -C bare log", "echo x > inner/HEAD; git -C inner log"],
    },
  );
  expect(wrong).toEqual([]);
  world.git("init", "-q", "inner");
  world.git("-C", "inner", "config", "core.fsmonitor", "./run");
  expect(await misjudged({}, { ask: ["git status"], free: ["git log"] })).toEqual([]);
});

test("further ways to look at git are free, and their forms that change something are not", async () => {
  const { world, misjudged } = createGate({ "a.txt": "a\n" });
  world.commitAll();
  const free = lines`
    git config --get remote.origin.url
    git symbolic-ref --short HEAD
    git branch --no-merged --format='%(refname:short)'
    git diff --patience --find-renames --merge-base main
    git tag -n`;
  const ask = lines`
    git config user.name other
    git config --get http.extraheader
    git symbolic-ref HEAD refs/heads/other
    git branch --format='%(signature)'
    git tag -n v1`;
  expect(await misjudged({}, { free, ask })).toEqual([]);
});
