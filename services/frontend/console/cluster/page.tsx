import type { JSX } from "preact";
import type { Identity } from "../shell/sign-in.tsx";
import { Page } from "../ui/page.tsx";

export function ClusterPage(_: { identity: Identity }): JSX.Element {
  return (
    <Page title="Cluster">
      <h1>Cluster</h1>
    </Page>
  );
}
