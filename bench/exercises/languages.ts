// How each language's tests are run, with no network and with nothing writable outside the exercise and $TMPDIR.
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";

export interface Language {
  /** Runs once in the work folder, outside the sandbox. It fails if a program is missing, and fetches packages. */
  prepare(work: string, originals: string[]): string;
  /** Runs every test, in the exercise's folder. `$WORK` is the work folder. */
  test: string;
  /** Exercism ships most tests switched off, for a student to turn on one by one. */
  switchOn?(source: string): string;
}

const readAll = (folders: string[], name: string): string[] =>
  folders.map((folder) => readFileSync(join(folder, name), "utf8"));

function installPackages(work: string, originals: string[]): string {
  const wanted = readAll(originals, "package.json").map((text) => JSON.parse(text).devDependencies);
  writeFileSync(join(work, "package.json"), JSON.stringify({ dependencies: Object.assign({}, ...wanted) }));
  return "npm install --ignore-scripts --no-audit --no-fund";
}

/** Gradle wants a network and a home folder to write in, so its libraries are fetched here and used without it. */
function fetchJars(work: string, originals: string[]): string {
  const named = readAll(originals, "build.gradle").flatMap((text) => text.match(/[\w.-]+:[\w.-]+:\d[\w.-]*/g) ?? []);
  const jars = [
    "org.junit.platform:junit-platform-console-standalone:1.10.0",
    ...new Set(named.filter((name) => !name.startsWith("org.junit"))),
  ];
  const xml = (name: string): string => {
    const [group, artifact, version] = name.split(":");
    return `<groupId>${group}</groupId><artifactId>${artifact}</artifactId><version>${version}</version>`;
  };
  const dependencies = jars.map((name) => `<dependency>${xml(name)}</dependency>`).join("");
  writeFileSync(
    join(work, "pom.xml"),
    `<project><modelVersion>4.0.0</modelVersion>${xml("exercises:jars:1")}<dependencies>${dependencies}</dependencies></project>`,
  );
  return "javac -version && mvn -B -q dependency:copy-dependencies -DoutputDirectory=jars";
}

export const LANGUAGES: Record<string, Language> = {
  cpp: {
    // Some need Boost, which only configuring them shows.
    prepare: () => 'for folder in originals/cpp/*/; do cmake -S "$folder" -B "configured/$folder" || exit; done',
    // Building runs the tests.
    test: "cmake -B build -DEXERCISM_RUN_ALL_TESTS=1 && cmake --build build",
  },
  go: { prepare: () => "go version", test: "go test -count=1 ./..." },
  java: {
    prepare: fetchJars,
    test:
      `javac -encoding UTF-8 -d build -cp "$WORK/jars/*" $(find src -name '*.java') && ` +
      `java -cp "build:$WORK/jars/*" org.junit.platform.console.ConsoleLauncher execute ` +
      "--scan-classpath build --fail-if-no-tests --disable-ansi-colors --details=summary",
    switchOn: (source) => source.replace(/@Disabled\b(\("[^"]*"\))?/g, ""),
  },
  javascript: {
    prepare: installPackages,
    test: 'ln -sfn "$WORK/node_modules" node_modules && npm test',
    switchOn: (source) => source.replace(/\bx(test|it|describe)(?=[(.])/g, "$1"),
  },
  python: { prepare: () => "pytest --version", test: "pytest -q" },
  rust: {
    prepare: () => 'for folder in originals/rust/*/; do (cd "$folder" && cargo fetch) || exit; done',
    test: "cargo test --offline -- --include-ignored",
  },
};
