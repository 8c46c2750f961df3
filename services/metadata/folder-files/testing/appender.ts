// Appends records of one letter and size to /log, for ever or `count` times.
import { FolderVolume } from "#lib/volume/folder-volume.ts";
import { FolderFiles } from "../folder-files.ts";

const [root, letter, size, count = "Infinity"] = process.argv.slice(2);
const files = new FolderFiles(new FolderVolume(root));
for (let done = 0; done < Number(count); done++) {
  console.log((await files.append("/log", [Buffer.alloc(Number(size), letter)])).offset);
}
