import fc from "fast-check";
import { expect, test } from "vitest";
import { OrreryError } from "../errors/error.ts";
import { routines } from "./table.ts";

const runs = { seed: 6, numRuns: 1500 };
const madeOf = (pieces) =>
  fc.array(fc.constantFrom(...pieces.split("~")), { maxLength: 9 }).map((parts) => parts.join(""));

const numbers = "0~1~12~99~2024~99999999999999999999~.~-~+~ ~:~/~é";
const dates = madeOf(`${numbers}~jan~pm~bc~t~j~z~pst~Asia/Tokyo~day~ago~P~Y~M~T~@`);
const formats = madeOf('YYYY~IYYY~MM~DD~DDD~HH~MI~J~CC~IW~TZH~Mon~RM~FM~FX~th~US~ ~-~"~9~0~.~,~S~PR~V~RN~EEEE');
const patterns = madeOf("a~.~*~+~?~(~)~(?=~(?<!~[~]~^~$~-~|~{2}~{1,~}~\\~\\1~\\w~\\u~[:alpha:]~(?x)~😀");
const paths = madeOf(
  '$~@~.a~.*~.**~[~]~*~0~last~ to ~?~(~)~==~&&~!~-~/~"a"~"\\u{ffffff}"~1e9~.size()~.double()~strict ~$v~{~}',
);
const lists = madeOf('{~}~(~)~,~"~\\~a~ ~NULL~[1:2]=');

test.each([
  [
    "parseMoment",
    dates,
    (text) => ["date", "time", "timestamptz"].map((type) => routines.parseMoment(text, type, "0")),
  ],
  ["parseInterval", dates, (text) => routines.parseInterval(text, "")],
  ["scanMoment", fc.tuple(dates, formats), ([text, format]) => routines.scanMoment(text, format, "timestamptz", "0")],
  ["formatMoment", formats, (format) => routines.formatMoment("-99999999999999999", format, "-3600", "Asia/Tokyo")],
  [
    "formatNumber",
    formats,
    (format) => ["-12.5", "1e+300", "Infinity"].map((text) => routines.formatNumber(text, format, "15")),
  ],
  ["scanNumber", fc.tuple(dates, formats), ([text, format]) => routines.scanNumber(text, format)],
  ["regexMatches", patterns, (pattern) => routines.regexMatches("aa-😀a", pattern, "g")],
  ["jsonPathAll", paths, (path) => routines.jsonPathAll('{"a": [1, "2", {"a": null}]}', path, '{"v": 0}', "false")],
  ["arrayFromText", lists, (text) => routines.arrayFromText(text, "2")],
  ["recordFromText", lists, (text) => routines.recordFromText(text, "2")],
])("%s answers any text, or blames it", (_, inputs, run) => {
  const outcome = (input) => {
    try {
      expect(String(run(input) ?? "")).not.toMatch(/NaN|undefined/);
    } catch (error) {
      if (!(error instanceof OrreryError && error.fault === "user")) throw error;
    }
  };
  fc.assert(fc.property(inputs, outcome), runs);
});

test("jsonb keeps a value, has one text for it, and finds it in itself", () => {
  const check = (value) => {
    const stored = routines.jsonb(JSON.stringify(value, null, 1));
    expect(JSON.parse(stored)).toEqual(JSON.parse(JSON.stringify(value)));
    expect(routines.jsonb(stored)).toBe(stored);
    expect(routines.jsonbContains(stored, routines.jsonbTrimmed(stored))).toBe(true);
  };
  fc.assert(fc.property(fc.jsonValue(), check), { ...runs, numRuns: 300 });
});

test("the keys of jsonb numbers sort as the numbers do", () => {
  const key = (number) => routines.jsonbKey(routines.jsonb(String(number)));
  const finite = fc.double({ noNaN: true, noDefaultInfinity: true });
  fc.assert(
    fc.property(finite, finite, (a, b) => key(a) < key(b) === a < b),
    runs,
  );
});
