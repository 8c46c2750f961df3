import { delay } from "#lib/time/delay.ts";

/** A disk that keeps through a crash only what was synced, and some torn part of the rest. */
export class PretendDisk {
  files = new Map();
  isFull = false;

  crash() {
    for (const [name, file] of this.files) {
      const torn = Buffer.from(
        file.bytes.subarray(0, file.synced + Math.floor(Math.random() * (file.bytes.length - file.synced + 1))),
      );
      if (Math.random() < 0.5) torn.fill(0, Math.min(torn.length, file.synced + Math.floor(Math.random() * 40)));
      if (!file.named && Math.random() < 0.5) this.files.delete(name);
      else this.files.set(name, { bytes: torn, synced: torn.length, named: true });
    }
  }

  flipAByte() {
    const file = [...this.files.values()][Math.floor(Math.random() * this.files.size)];
    // Most of a small file is its label.
    const at = Math.random() < 0.2 ? Math.random() * 200 : file?.bytes.length - 1 - Math.random() * 200;
    if (at >= 0 && at < file?.bytes.length) file.bytes[Math.floor(at)] ^= 1 << Math.floor(Math.random() * 8);
  }

  /** As one run of a process sees it. `alive` never resolves once that has died. */
  mountedBy(alive) {
    const step =
      (work, ms = 0) =>
      async (...args) => {
        if (ms > 0) await delay(1 + Math.floor(Math.random() * ms));
        await alive();
        return work(...args);
      };
    const handle = (file) => ({
      read: step((position, length) => Buffer.from(file.bytes.subarray(position, position + length))),
      write: step((position, chunks) => {
        if (this.isFull) throw Object.assign(new Error("no space"), { code: "ENOSPC" });
        const added = Buffer.concat(chunks);
        file.bytes = Buffer.concat([
          file.bytes.subarray(0, position),
          added,
          file.bytes.subarray(position + added.length),
        ]);
        file.synced = Math.min(file.synced, position);
      }),
      truncate: step((size) => {
        file.bytes = file.bytes.subarray(0, size);
        file.synced = Math.min(file.synced, size);
      }),
      size: step(() => file.bytes.length),
      sync: step(() => {
        file.synced = file.bytes.length;
      }, 40),
      close: async () => undefined,
    });
    return {
      list: step(() => [...this.files.keys()]),
      sizeOf: step((name) => this.files.get(name)?.bytes.length ?? 0),
      open: step((name) => this.files.get(name) && handle(this.files.get(name))),
      create: step((name) => {
        if (this.files.has(name)) throw Object.assign(new Error("it exists"), { code: "EEXIST" });
        return handle(this.files.set(name, { bytes: Buffer.alloc(0), synced: 0, named: false }).get(name));
      }),
      remove: step((name) => void this.files.delete(name)),
      syncNames: step(() => {
        for (const file of this.files.values()) file.named = true;
      }, 40),
      space: () => ({ freeBytes: this.isFull ? 0 : 2 ** 40, totalBytes: 2 ** 40 }),
    };
  }
}
