import { randomUUID } from "node:crypto";
import { open, rm, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { begun } from "../call.ts";

/** Workers keep a result for only a minute, and a client may fetch it slowly. So it waits here, in a file without a name. */
export async function spooled(bytes: AsyncIterable<Uint8Array>, folder: string): Promise<AsyncIterable<Uint8Array>> {
  const path = join(folder, `rows-${randomUUID()}`);
  const file = await open(path, "w+", 0o600);
  try {
    await rm(path);
    await writeFile(file, bytes);
  } catch (error) {
    await file.close();
    throw error;
  }
  return begun(file.createReadStream({ start: 0, highWaterMark: 2 ** 18 }));
}
