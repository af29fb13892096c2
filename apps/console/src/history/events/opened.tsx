import { nativeText, type Part } from "@context-lab/core";
import { mediaInPart } from "@context-lab/formats";
import type { ReactNode } from "react";
import { CitedText } from "../../files/cited-text.tsx";
import { LongText } from "../../ui/long-text.tsx";
import { mediaWords } from "../../ui/media-words.ts";

/** A box that scrolls, for what an open row shows. */
export function OpenedBox({ children }: { children: ReactNode }): ReactNode {
  return (
    // biome-ignore lint/a11y/noNoninteractiveTabindex: a region that scrolls has to be reachable by keyboard.
    <div className="opened-box" tabIndex={0}>
      {children}
    </div>
  );
}

export function CodeBox({ text }: { text: string }): ReactNode {
  return (
    <OpenedBox>
      <LongText text={text}>
        {(shown) => (
          <pre>
            <CitedText text={shown} />
          </pre>
        )}
      </LongText>
    </OpenedBox>
  );
}

/** Only an image that the data itself holds is drawn. A remote one is named, and never fetched. */
export function MediaOf({ parts }: { parts: readonly Part[] }): ReactNode {
  const media = parts.flatMap(mediaInPart).map((each, place) => ({ each, place }));
  return media.map(({ each, place }) =>
    each.url?.startsWith("data:image/") ? (
      <img key={place} className="row-image" src={each.url} alt={mediaWords(each)} />
    ) : (
      <p key={place} className="muted row-media">
        {mediaWords(each)}
      </p>
    ),
  );
}

/** The parts in a provider's own form that are no media, such as a search that the provider ran, as JSON. */
export function nativeTextOf(parts: readonly Part[]): string {
  return parts
    .flatMap((part) =>
      part.type === "opaque" && mediaInPart(part).length === 0 ? [nativeText(part.native.value)] : [],
    )
    .join("\n");
}
