import { join } from "node:path";
import { expect, test } from "vitest";
import { types } from "#lib/types/data-type.ts";
import { temporaryFolder } from "#lib/volume/testing/folders.ts";
import { readSubjects, valueIn } from "./subjects.ts";

const read = async (content) => [
  ...(await readSubjects(join(temporaryFolder({ list: content }), "list"), "email")).lines.keys(),
];

test.each([
  "a@x\nb|y",
  "\ufeffEmail\r\n a@x \r\n\r\nb|y\u00a0\r\na@x\r\n",
  '"email"\r"a@x"\r"b|y"\r',
  "sep=;\r\nday;email\r\n1;a@x\r\n2;b|y\r\n",
  "a@x,\nb|y;;\n,,\n",
  'note;email;\n"one; \n two";a@x;\n;;\n;b|y;\n',
  "\n\nday\temail\n\ta@x\n2\tb|y\n",
  Buffer.from("\ufeffa@x\r\nb|y\r\n", "utf16le"),
])("the list %j", async (content) => {
  expect(await read(content)).toEqual(["a@x", "b|y"]);
});

test("quotes keep delimiters and spaces", async () => {
  expect(await read('"Doe, Jo"\n" a;""b"""\n')).toEqual(["Doe, Jo", ' a;"b"']);
});

test.each([
  ["email\n\n", "it lists no subject"],
  ["a@x\n\nb@x, c@x\n", "line 3: it has several fields"],
  ["mail;day\na@x;1\n", 'line 1: it has several fields, and no header names "email"'],
  ['note,email\n"two\nlines",a@x\nb@x\n', 'line 4: its "email" is empty'],
  ["day,email\n1,5,a@x\n", "line 2: it has more fields"],
  ['a@x\n"b@x\nc@x\n', "line 2: its quotes are wrong"],
  [Buffer.from("\xe5sa@x\n", "latin1"), "not text in UTF-8"],
  [Buffer.from("a@x\n", "utf16le"), "not text in UTF-8"],
])("%j is refused without showing a subject", async (content, problem) => {
  const { message } = await read(content).catch((error) => error);
  expect(message).toContain(problem);
  expect(message).not.toContain("@");
});

test("a number that a spreadsheet may have changed is none", () => {
  const given = ["+007", "-5", "12.0", "2147483648", "1.000", "1,234", "1.2E+11", "1.5"];
  expect(given.map((text) => valueIn(types.int32, text))).toEqual(["7", "-5", "12", null, ...Array(4)]);
});
