import type { JSX } from "preact";
import { Link } from "wouter-preact";
import { call } from "../shell/api.ts";
import { useAddress } from "../ui/address.ts";
import { Badge, Listing } from "../ui/facts.tsx";
import { count, counted, size } from "../ui/format.ts";
import { Await, useLoaded } from "../ui/loading.tsx";
import { Empty } from "../ui/page.tsx";

const limit = 100;

function Health({ sound, copies }: { sound: number; copies: number }): JSX.Element {
  if (sound === 0) return <Badge tone="bad">unreadable</Badge>;
  return sound < copies ? (
    <Badge tone="warn">
      {sound} of {copies} copies
    </Badge>
  ) : (
    <Badge tone="good">healthy</Badge>
  );
}

export function Extents({ of }: { of: { path: string } | { table: string } }): JSX.Element {
  const { search, hrefWith } = useAddress();
  const offset = Number(search.get("offset")) || 0;
  const loaded = useLoaded(
    (signal) => call("listExtents", { ...of, offset, limit }, { signal }),
    [of, offset],
    () => 10_000,
  );
  return (
    <Await loaded={loaded}>
      {({ total, copies, extents }) => (
        <div class="card">
          {total === 0 ? (
            <Empty title="It has no extents">They appear once it holds any bytes.</Empty>
          ) : (
            <>
              <Listing label="Extents" headings={["Extent", "Size#", "Health", "Replicas"]}>
                {extents.map(({ id, bytes, replicas }) => (
                  <tr key={id}>
                    <td class="mono">{id}</td>
                    <td class="number">{size(bytes)}</td>
                    <td>
                      <Health sound={replicas.filter(({ state }) => state === "sound").length} copies={copies} />
                    </td>
                    <td class="replicas">
                      {replicas.map(({ node, state }) => (
                        <Badge key={node} tone={state === "sound" ? "muted" : "bad"}>
                          {state === "sound" ? node : `${node}: ${state}`}
                        </Badge>
                      ))}
                    </td>
                  </tr>
                ))}
              </Listing>
              <p class="footing toolbar">
                <span class="grow">
                  {total > limit && `${count(offset + 1)} to ${count(offset + extents.length)} of `}
                  {counted(total, "extent")}. The store keeps {counted(copies, "copy", "copies")} of each.
                </span>
                {offset > 0 && <Link href={hrefWith({ offset: Math.max(0, offset - limit) })}>Previous</Link>}
                {offset + limit < total && <Link href={hrefWith({ offset: offset + limit })}>Next</Link>}
              </p>
            </>
          )}
        </div>
      )}
    </Await>
  );
}
