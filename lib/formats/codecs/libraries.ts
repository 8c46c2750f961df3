// The libraries of the codecs, each loaded when it is first used.
import { createRequire } from "node:module";
import { programPath } from "../../programs.ts";

interface ByteStream {
  readByte?(): number;
  read?(target: Uint8Array, offset: number, count: number): number;
  eof?(): boolean;
  writeByte?(byte: number): void;
}

interface Libraries {
  snappy: typeof import("snappy");
  "lz4-napi": typeof import("lz4-napi");
  "@toondepauw/node-zstd": typeof import("@toondepauw/node-zstd");
  "@node-rs/crc32": typeof import("@node-rs/crc32");
  fzstd: typeof import("fzstd");
  "seek-bzip": { decode(input: ByteStream, output: ByteStream, multistream: boolean): void };
  "libbzip2-wasm": () => { then(ready: (module: Bzip2Module) => void): void };
}

export interface Bzip2Module {
  compressBZ2(bytes: Uint8Array, blockSize: number, workFactor: number): { error: number; output: Uint8Array };
}

const load = createRequire(programPath("main"));
const loaded: Partial<Libraries> = {};

export function library<Name extends keyof Libraries>(name: Name): Libraries[Name] {
  loaded[name] ??= load(name);
  return loaded[name] as Libraries[Name];
}
