import type { JSX } from "preact";
import { Link } from "wouter-preact";
import type { Script } from "#lib/cluster/job.ts";
import type { Failure } from "#lib/errors/error.ts";
import { pathHref } from "../data/links.ts";
import { ScriptView } from "../editor/script-view.tsx";
import { useAddress } from "../ui/address.ts";
import { Listing } from "../ui/facts.tsx";
import { Empty } from "../ui/page.tsx";

/** The module that a failure points into, "" for the script, or undefined for a text that the job did not bring. */
export function fileAtFault({ name, script, files = {} }: Script, { place }: Failure): string | undefined {
  if (!place) return undefined;
  const bare = (path: string): string => path.replace(/^\.?\//, "");
  const module = Object.keys(files).find((each) => typeof files[each] === "string" && bare(each) === bare(place.file));
  return module ?? (place.file === name && script.includes(place.lineText) ? "" : undefined);
}

export function ScriptTab({ script, failure }: { script: Script; failure: Failure | undefined }): JSX.Element {
  const { search, hrefWith } = useAddress();
  const [files, atFault] = [new Map(Object.entries(script.files ?? {})), failure && fileAtFault(script, failure)];
  const wanted = search.get("file") ?? (search.has("main") ? "" : (atFault ?? ""));
  const chosen = files.has(wanted) ? wanted : "";
  const content = files.get(chosen) ?? script.script;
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
      {files.size > 0 && (
        <nav class="switch" aria-label="The job's files">
          {["", ...files.keys()].map((name) => (
            <Link
              key={name}
              href={hrefWith({ file: name, main: name ? undefined : 1 })}
              replace
              aria-current={name === chosen ? "page" : undefined}
            >
              {name || script.name}
            </Link>
          ))}
        </nav>
      )}
      {typeof content === "string" ? (
        <ScriptView
          text={content}
          language={chosen ? "typescript" : script.language}
          failure={chosen === atFault ? failure : undefined}
        />
      ) : (
        <Empty title="This file is in the store">
          <Link href={pathHref(content.path)}>{content.path}</Link>
        </Empty>
      )}
    </>
  );
}
