import type { JSX } from "preact";
import { call, server } from "../shell/api.ts";
import type { Identity } from "../shell/sign-in.tsx";
import { Await, useLoaded } from "../ui/loading.tsx";
import { Empty, Page, Problem, useTab } from "../ui/page.tsx";
import { Nodes } from "./nodes.tsx";
import { VcCard } from "./vc-card.tsx";
import "./cluster.css";

const againMs = (): number => 2000;

/** Two calls, so that the page still tells something while no scheduler answers. */
function VirtualClusters(): JSX.Element {
  const vcs = useLoaded((signal) => call("listVcs", {}, { signal }), [], againMs);
  const load = useLoaded((signal) => call("showLoad", {}, { signal }), [], againMs);
  return (
    <>
      {load.failure && !vcs.failure && <Problem failure={load.failure} />}
      <Await loaded={vcs}>
        {(all) =>
          all.length === 0 ? (
            <Empty title="There is no virtual cluster yet">
              Make one with <code>orrery vc create NAME</code>.
            </Empty>
          ) : (
            all
              .toSorted((a, b) => a.name.localeCompare(b.name))
              .map((info) => <VcCard key={info.name} info={info} load={load.value} />)
          )
        }
      </Await>
    </>
  );
}

export function ClusterPage({ identity }: { identity: Identity }): JSX.Element {
  const [tab, tabs] = useTab(["Virtual clusters", "Nodes"]);
  const isOperator = identity.role === "operator";
  return (
    <Page title="Cluster">
      <h1>Cluster</h1>
      {server.setting === "folder" ? (
        <Empty title="This is a folder, not a cluster">
          <code>orrery up</code> starts a cluster on this machine.
        </Empty>
      ) : (
        <>
          {isOperator && tabs}
          {isOperator && tab === "Nodes" ? <Nodes /> : <VirtualClusters />}
          {!isOperator && <p class="muted">Other virtual clusters, and the nodes, take the operator's token.</p>}
        </>
      )}
    </Page>
  );
}
