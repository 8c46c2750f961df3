import { mkdirSync, mkdtempSync, readdirSync, readFileSync, realpathSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join, relative } from "node:path";
import { onTestFinished } from "vitest";

export function writeFiles(root, files) {
  for (const [path, content] of Object.entries(files)) {
    mkdirSync(dirname(join(root, path)), { recursive: true });
    writeFileSync(join(root, path), content);
  }
}

/** A folder with these files that goes when the test ends. */
export function temporaryFolder(files = {}, parent = tmpdir()) {
  const root = realpathSync(mkdtempSync(join(parent, "orrery-test-")));
  onTestFinished(() => rmSync(root, { recursive: true, force: true }));
  writeFiles(root, files);
  return root;
}

/** The text of every file by its path, and null for each empty folder. `.orrery` itself is left out. */
export function contentsOf(root, folder = root) {
  const entries = readdirSync(folder, { withFileTypes: true }).filter(({ name }) => name !== ".orrery");
  if (entries.length === 0 && folder !== root) return { [relative(root, folder)]: null };
  const contents = entries.map((entry) => {
    const path = join(folder, entry.name);
    if (entry.isDirectory()) return contentsOf(root, path);
    return entry.isFile() ? { [relative(root, path)]: readFileSync(path, "utf8") } : {};
  });
  return Object.assign({}, ...contents);
}
