import { expect, test } from "vitest";
import { changedSearch } from "./address.ts";

const after = (search, changes, narrow) => changedSearch(new URLSearchParams(search), changes, narrow).toString();

test("on a narrow screen, a change brings up the pane in which it shows", () => {
  expect(after("", { drawer: "lost" }, true)).toBe("drawer=lost&pane=drawer");
  expect(after("pane=drawer", { event: 4 }, true)).toBe("pane=history&event=4");
  expect(after("pane=files", { request: "r" }, true)).toBe("pane=files&request=r");
  expect(after("pane=request", { event: 4 }, true)).toBe("pane=history&event=4");
  expect(after("pane=request", { event: 4, pane: "request" }, true)).toBe("pane=request&event=4");
});

test("a block's index goes with its request", () => {
  expect(after("request=a&block=3", { request: "b" }, false)).toBe("request=b");
  expect(after("request=a&block=3", { tab: "diff" }, false)).toBe("request=a&block=3&tab=diff");
});

test("a wide history makes room for what is asked of the request, and for nothing else", () => {
  expect(after("wide=true", { tab: "contents" }, false)).toBe("tab=contents");
  expect(after("wide=true", { request: "r", pane: "request" }, false)).toBe("request=r");
  expect(after("wide=true", { event: 4, drawer: "lost" }, false)).toBe("wide=true&event=4&drawer=lost");
});
