// Asks for what a conversation's page or the list reads first, so that the server works while the rest of the script starts. That is why
// this imports nothing, not even the table of routes. A browser uses a preloaded reply only for the very same address.
const id = /^\/c\/(c_[0-9a-f]{16})$/.exec(location.pathname)?.[1];
const request = new URLSearchParams(location.search).get("request");
const paths = [
  location.pathname === "/" && "/api/conversations/changes",
  id && `/api/conversations/${id}`,
  id && `/api/conversations/${id}/outline?turns=0&requests=0`,
  id && request && `/api/requests/${encodeURIComponent(request)}/view`,
];
for (const href of paths.filter(Boolean)) {
  const link = document.createElement("link");
  document.head.append(Object.assign(link, { rel: "preload", as: "fetch", crossOrigin: "anonymous", href }));
}
