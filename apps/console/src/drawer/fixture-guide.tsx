import type { ReactNode } from "react";
import { useScreen } from "../conversation/screen.ts";

/** A prompt that one click puts in the composer. */
function Example({ children }: { children: string }): ReactNode {
  const { setPrompt } = useScreen();
  const use = (): void => {
    setPrompt({ text: children });
    document.querySelector<HTMLElement>(".composer textarea")?.focus();
  };
  return (
    <button type="button" className="link example" title="Put this in the prompt" onClick={use}>
      <code>{children}</code>
    </button>
  );
}

export function FixtureGuide(): ReactNode {
  return (
    <div className="guide">
      <div>
        <b>Make it forget, then bring it back</b>
        <ol>
          <li>
            Send <Example>remember codeword=amber</Example>
          </li>
          <li>
            Untick every turn and send <Example>what is the codeword?</Example>
          </li>
          <li>Tick the first turn and press “Replay with this selection”.</li>
        </ol>
      </div>
      <div>
        <b>It also runs tools, one command to a line</b>
        <ul>
          <li>
            <Example>js 6 * 7</Example>
          </li>
          <li>
            <Example>{'call code.run {"code": "[1, 2].length"}'}</Example>
          </li>
        </ul>
      </div>
      <p className="muted">
        The fixture model is a fixed rule over the request's bytes. Its answers show what a request contained, and tell
        nothing about how well a real model remembers.
      </p>
    </div>
  );
}
