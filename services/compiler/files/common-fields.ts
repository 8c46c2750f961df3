import { present } from "#lib/errors/assert.ts";
import { notSupported } from "#lib/errors/codes/compile.ts";
import { schemaMismatch } from "#lib/errors/codes/data.ts";
import { commonType, type HeldColumn } from "#lib/formats/conversion.ts";
import { type DataType, type Field, types } from "#lib/types/data-type.ts";
import { typeName } from "#lib/types/forms.ts";

/** `schemas` gives each distinct schema with the name of a file that has it. `mayLack` lets some files lack a column. */
export function commonFields(schemas: ReadonlyMap<readonly HeldColumn[], string>, mayLack = false): Field[] {
  const sightings = new Map<string, { type: DataType; file: string }[]>();
  for (const [columns, file] of schemas) {
    for (const { name, type, kernelName } of columns) {
      if (!type) {
        throw notSupported(`the type ${kernelName} of the column "${name}" in ${file}`).hinting(
          "declare the other columns in an external table",
        );
      }
      sightings.set(name, [...(sightings.get(name) ?? []), { type, file }]);
    }
  }
  return [...sightings].map(([name, seen]) => {
    const [, lacking] = [...schemas].find(([columns]) => !columns.some((column) => column.name === name)) ?? [];
    const first = present(seen[0]);
    if (lacking && !mayLack) {
      throw schemaMismatch(lacking, `there is no column "${name}", which ${first.file} has`).hinting(
        "declare the columns that all files share in an external table",
      );
    }
    const type = commonType(seen.map((each) => each.type));
    if (type) return { name, type: type.kind === "null" ? types.text : type, nullable: true };
    const other = seen.find((each) => !commonType([first.type, each.type])) ?? present(seen.at(-1));
    const problem = `the column "${name}" holds ${typeName(other.type)}, but ${typeName(first.type)} in ${first.file}`;
    throw schemaMismatch(other.file, problem).hinting("no type holds both exactly: read them apart, or declare one");
  });
}
