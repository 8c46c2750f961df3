import type { JSX } from "preact";
import { Page } from "../ui/page.tsx";

export function DataPage(): JSX.Element {
  return (
    <Page title="Data">
      <h1>Data</h1>
    </Page>
  );
}
