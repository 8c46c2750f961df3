// A process that commits jobs, and can kill or pause itself just before its nth change to the file system.
import fs from "node:fs";
import { syncBuiltinESMExports } from "node:module";
import { commit, storeAt } from "./jobs.ts";

const { root, jobs, halt, unprivileged } = JSON.parse(process.argv[2]);

let changes = 0;
for (const [owner, names] of [
  [fs, ["mkdirSync", "renameSync", "linkSync", "symlinkSync", "unlinkSync", "rmdirSync"]],
  [fs.promises, ["copyFile"]],
]) {
  for (const name of names) {
    const original = owner[name];
    owner[name] = (...args) => {
      if (++changes === halt?.before) {
        fs.writeSync(1, "halted\n");
        if (halt.how === "kill") process.kill(process.pid, "SIGKILL");
        else fs.readFileSync(0);
      }
      return original(...args);
    };
  }
}
syncBuiltinESMExports();

if (unprivileged && process.getuid() === 0) process.setuid(65534);
try {
  const store = storeAt(root);
  await store.recover();
  for (const job of jobs) await commit(store, job);
  console.log("done");
} catch (error) {
  console.log(`${error.code}: ${error.message}`);
}
