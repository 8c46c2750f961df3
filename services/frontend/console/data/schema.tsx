import type { JSX } from "preact";
import type { Field } from "#lib/types/data-type.ts";
import { typeName } from "#lib/types/forms.ts";
import { Listing } from "../ui/facts.tsx";

export function Schema({ fields }: { fields: readonly (Field & { notes?: string | undefined })[] }): JSX.Element {
  const hasNotes = fields.some(({ notes }) => notes);
  return (
    <div class="card">
      <Listing label="Columns" headings={["Column", "In SQL", "In SCOPE", "Nulls", ...(hasNotes ? ["Notes"] : [])]}>
        {fields.map(({ name, type, nullable, notes }, at) => (
          <tr key={at}>
            <td class="mono">{name}</td>
            <td class="mono">{typeName(type)}</td>
            <td class="mono muted">{typeName(type, "scope")}</td>
            <td>{nullable ? "allowed" : "no"}</td>
            {hasNotes && <td class="wraps">{notes}</td>}
          </tr>
        ))}
      </Listing>
    </div>
  );
}
