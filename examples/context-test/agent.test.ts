import { test } from "node:test";
import { open } from "context-lab";
import { chat } from "./agent.js";

test("the model can still see the port", async () => {
  const lab = await open({ data: ".context-lab" });
  await chat({ apiKey: "none", fetch: lab.fixtureFetch }, ["Use port 6543.", "Add a table.", "Index it.", "Connect."]);
  const { ok, message } = await lab.check("latest", { expect: ["port 6543"] });
  await lab.close();
  if (!ok) throw new Error(message);
});
