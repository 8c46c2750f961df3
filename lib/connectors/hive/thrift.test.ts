import fc from "fast-check";
import { expect, test } from "vitest";
import { decodeReply, encodeCall, NotThrift } from "./thrift.ts";

const text = fc.string({ unit: "grapheme" });
const { struct } = fc.letrec((inner) => ({
  struct: fc.dictionary(fc.nat(999).map(String), inner("value"), { maxKeys: 4, noNullPrototype: true }),
  value: fc.oneof(
    { depthSize: "small", maxDepth: 3 },
    ...[
      fc.boolean(),
      fc.integer(),
      text,
      fc.array(text),
      fc.array(fc.tuple(text, text)).map((pairs) => new Map(pairs)),
    ],
    ...[inner("struct"), fc.array(inner("struct"), { maxLength: 2 })],
  ),
}));

test("a message reads back, however its bytes arrive", () =>
  fc.assert(
    fc.asyncProperty(struct, fc.integer({ min: 1, max: 50 }), async (fields, size) => {
      const bytes = encodeCall("any", fields);
      const chunks = Array.from({ length: Math.ceil(bytes.length / size) }, (_, at) =>
        bytes.subarray(at * size, (at + 1) * size),
      );
      expect((await decodeReply(chunks)).fields).toEqual(fields);
      await expect(decodeReply([bytes.subarray(0, -1)])).rejects.toThrow("closed the connection");
    }),
    { seed: 1, numRuns: 300 },
  ));

test("a damaged message is read or refused, and does nothing else", () =>
  fc.assert(
    fc.asyncProperty(struct, fc.array(fc.tuple(fc.nat(), fc.nat(255))), async (fields, damage) => {
      const bytes = encodeCall("any", fields);
      for (const [at, byte] of damage) bytes[at % bytes.length] = byte;
      const outcome = await decodeReply([bytes]).catch((error) => error);
      expect("fields" in outcome || outcome instanceof NotThrift || /closed the connection/.test(outcome.message)).toBe(
        true,
      );
    }),
    { seed: 1, numRuns: 2000 },
  ));
