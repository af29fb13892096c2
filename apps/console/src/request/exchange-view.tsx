import type { RequestOutline } from "@context-lab/api";
import type { HeaderMap } from "@context-lab/core";
import { FORMAT_NAMES } from "@context-lab/formats";
import { Fragment, type ReactNode } from "react";
import { useCall } from "../data/requests.ts";
import { Empty, Loaded } from "../ui/states.tsx";

function Facts({ title, facts }: { title: string; facts: HeaderMap }): ReactNode {
  return (
    <>
      <h3 className="pane-title">{title}</h3>
      <dl className="facts">
        {Object.entries(facts).map(([name, value]) => (
          <Fragment key={name}>
            <dt>{name}</dt>
            <dd>{value}</dd>
          </Fragment>
        ))}
      </dl>
    </>
  );
}

export function ExchangeView({ request }: { request: RequestOutline }): ReactNode {
  return (
    <Loaded query={useCall(request)} what="The call">
      {({ exchange, at }) => {
        if (!exchange) return <Empty title="This call was not made over HTTP" />;
        const { upstream, url, path, headers, grouping, response } = exchange;
        const call = {
          Address: `POST ${url ?? ""}${path}`,
          ...(upstream && { Upstream: upstream }),
          Model: request.model,
          Format: FORMAT_NAMES[request.format].title,
          Time: new Date(at).toLocaleString(),
          ...(grouping && { "Grouped here as": grouping }),
        };
        return (
          // biome-ignore lint/a11y/noNoninteractiveTabindex: a region that scrolls has to be reachable by keyboard.
          <div className="pane-body exchange" tabIndex={0}>
            <Facts title="Call" facts={call} />
            <Facts title="Request headers" facts={headers} />
            {response && <Facts title="Response" facts={{ Status: String(response.status), ...response.headers }} />}
            <p className="muted">Only headers and query parameters that are known to hold no credential are kept.</p>
          </div>
        );
      }}
    </Loaded>
  );
}
