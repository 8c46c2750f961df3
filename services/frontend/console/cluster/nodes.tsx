import type { JSX } from "preact";
import type { Output } from "#lib/api/routes.ts";
import { call } from "../shell/api.ts";
import { Badge, Facts, Listing } from "../ui/facts.tsx";
import { count, counted } from "../ui/format.ts";
import { Await, useLoaded } from "../ui/loading.tsx";
import { Fullness } from "./vc-card.tsx";

const tones = { live: "good", dead: "bad", draining: "warn", drained: "muted" } as const;

function Status({ members, extents, underReplicated, collectionHeld }: Output<"status">): JSX.Element {
  const sorted = members.toSorted(
    (a, b) =>
      Number(b.state === "dead") - Number(a.state === "dead") || a.name.localeCompare(b.name, "en", { numeric: true }),
  );
  const [stores, others] = [
    sorted.filter(({ role }) => role === "extent-node"),
    sorted.filter(({ role }) => role !== "extent-node"),
  ];
  const dead = members.filter(({ state }) => state === "dead").length;
  return (
    <>
      <div class="card padded">
        <Facts
          of={{
            Processes:
              dead > 0 ? (
                <Badge tone="bad">
                  {count(dead)} of {count(members.length)} dead
                </Badge>
              ) : (
                <Badge tone="good">all {count(members.length)} live</Badge>
              ),
            Replication:
              underReplicated > 0 ? (
                <Badge tone="warn">{counted(underReplicated, "extent")} short of copies</Badge>
              ) : (
                <Badge tone="good">complete</Badge>
              ),
            Extents: count(extents),
            "Garbage collection": collectionHeld && <Badge tone="warn">held</Badge>,
          }}
        />
      </div>
      <section class="card">
        <h2 class="heading">Extent nodes</h2>
        <Listing label="Extent nodes" headings={["Name", "State", "Zone", "Replicas#", "Space"]}>
          {stores.map(({ name, state, zone, replicas = 0, usedBytes, freeBytes = 0 }) => (
            <tr key={name}>
              <td>{name}</td>
              <td>
                <Badge tone={tones[state]}>{state}</Badge>
              </td>
              <td>{zone}</td>
              <td class="number">{count(replicas)}</td>
              <td>{usedBytes !== undefined && <Fullness used={usedBytes} most={usedBytes + freeBytes} />}</td>
            </tr>
          ))}
        </Listing>
      </section>
      <section class="card">
        <h2 class="heading">Services</h2>
        <Listing label="Services" headings={["Name", "State", "Role"]}>
          {others.map(({ name, role, state }) => (
            <tr key={name}>
              <td>{name}</td>
              <td>
                <Badge tone={tones[state]}>{state}</Badge>
              </td>
              <td>{role}</td>
            </tr>
          ))}
        </Listing>
      </section>
    </>
  );
}

export function Nodes(): JSX.Element {
  const status = useLoaded(
    (signal) => call("status", {}, { signal }),
    [],
    () => 3000,
  );
  return <Await loaded={status}>{(value) => <Status {...value} />}</Await>;
}
