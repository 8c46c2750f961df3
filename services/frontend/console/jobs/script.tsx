import type { JSX } from "preact";
import { useMemo } from "preact/hooks";
import { Link } from "wouter-preact";
import type { JobRecord } from "#lib/history/record.ts";
import { pathHref } from "../data/links.ts";
import { ScriptView } from "../editor/script-view.tsx";
import { useAddress } from "../ui/address.ts";
import { Listing } from "../ui/facts.tsx";
import { Empty } from "../ui/page.tsx";
import { sourcesIn } from "./sources.ts";

export function ScriptTab({ record }: { record: JobRecord }): JSX.Element {
  const { search, hrefWith } = useAddress();
  const { script, job } = record;
  const { files, atFault } = useMemo(() => sourcesIn(record), [record]);
  const chosen = [search.get("file"), atFault].find((name) => files.has(name as string)) ?? script.name;
  const content = files.get(chosen) ?? "";
  const values = [
    ...Object.entries(script.parameters ?? {}).map((pair) => ["Parameter", ...pair]),
    ...(script.arguments ?? []).map(({ value }, at) => ["Argument", `$${at + 1}`, value ?? "NULL"]),
    ...Object.entries(script.settings ?? {}).map((pair) => ["Setting", ...pair]),
  ];
  return (
    <>
      {values.length > 0 && (
        <div class="card">
          <Listing label="Parameters" headings={["Given", "Name", "Value"]}>
            {values.map(([kind, name, value]) => (
              <tr key={`${kind} ${name}`}>
                <td class="muted">{kind}</td>
                <td class="mono">{name}</td>
                <td class="mono wraps">{value}</td>
              </tr>
            ))}
          </Listing>
        </div>
      )}
      {files.size > 1 && (
        <nav class="switch" aria-label="The job's files">
          {[...files.keys()].map((name) => (
            <Link
              key={name}
              href={hrefWith({ file: name })}
              replace
              aria-current={name === chosen ? "page" : undefined}
            >
              {name}
            </Link>
          ))}
        </nav>
      )}
      {typeof content === "string" ? (
        <ScriptView
          text={content}
          language={chosen === script.name ? script.language : "typescript"}
          failure={chosen === atFault ? job.error : undefined}
        />
      ) : (
        <Empty title="This file is in the store">
          <Link href={pathHref(content.path)}>{content.path}</Link>
        </Empty>
      )}
    </>
  );
}
