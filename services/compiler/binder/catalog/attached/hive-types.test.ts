import fc from "fast-check";
import { expect, test } from "vitest";
import { typeFromHive, typeInHive } from "./hive-types.ts";

test.each(["tinyint", "decimal(38,2)", "array<map<string,struct<a:int,b_2:array<timestamp>>>>"])(
  "%s reads back",
  (written) => {
    expect(typeInHive(typeFromHive(written.toUpperCase().replaceAll(",", " , ")))).toBe(written);
  },
);

test("any other text is a type or is refused", () => {
  const words = fc.constantFrom(
    ..."array map struct decimal char int uniontype __proto__ a ` < > ( ) , : 0 7 99".split(" "),
  );
  const deep = `${"array<".repeat(100_000)}int${">".repeat(100_000)}`;
  const codeOf = (written: string) => {
    try {
      return typeof typeFromHive(written).kind;
    } catch (error) {
      return error.code;
    }
  };
  expect(codeOf(deep)).toBe("NOT_SUPPORTED");
  fc.assert(
    fc.property(fc.array(words), (parts) => void expect(["string", "NOT_SUPPORTED"]).toContain(codeOf(parts.join("")))),
    { seed: 1, numRuns: 3000 },
  );
});
