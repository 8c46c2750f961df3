import type { JSX } from "preact";
import { Page } from "../ui/page.tsx";

export function EditorPage(): JSX.Element {
  return (
    <Page title="Editor">
      <h1>Editor</h1>
    </Page>
  );
}
