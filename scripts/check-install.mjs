// Plain JavaScript, since it runs when tsx may be missing.
// For `npm install --global GIT_URL`, npm passes --global on to the install that should prepare its clone. That one then
// fetches no packages, and links the clone over the folder being installed, so no script can rescue it.
try {
  import.meta.resolve("tsx");
} catch {
  console.error(`runtime cannot be built, because npm did not install its packages. npm leaves them out of a global install
from a git URL or a fresh clone. Pack it first:

  npm install --global "./$(npm pack --silent GIT_URL)"
`);
  process.exit(1);
}
