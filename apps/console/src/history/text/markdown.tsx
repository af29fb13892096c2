import { type ComponentProps, memo, type ReactNode } from "react";
import ReactMarkdown, { type Components, type Options } from "react-markdown";
import remarkGfm from "remark-gfm";
import { literalMarkdown } from "./literal-markdown.ts";

const PLUGINS: Options["remarkPlugins"] = [[remarkGfm, { singleTilde: false }], literalMarkdown];

/** A message's headings are no part of the page's outline. */
function Heading({ children }: ComponentProps<"h1">): ReactNode {
  return <p className="prose-heading">{children}</p>;
}

const COMPONENTS: Components = {
  ...{ h1: Heading, h2: Heading, h3: Heading, h4: Heading, h5: Heading, h6: Heading },
  a: ({ href, children }) => (
    <a href={href} title={href} target="_blank" rel="noopener noreferrer">
      {children}
    </a>
  ),
  // A checkbox in the history is a tick, so a task list gets marks instead.
  input: ({ checked }) => (checked ? "☑" : "☐"),
};

export interface MarkdownProps {
  text: string;
  /** Renders a citation, which it is given as written. */
  cite: Components["cite"];
}

export const Markdown = memo(function Markdown({ text, cite }: MarkdownProps): ReactNode {
  return (
    <div className="prose">
      <ReactMarkdown remarkPlugins={PLUGINS} components={{ ...COMPONENTS, cite }}>
        {text}
      </ReactMarkdown>
    </div>
  );
});
