// A provider that answers each request with the SHA-256 of its body. It runs as a process of its own.
import { createHash } from "node:crypto";
import { createServer } from "node:http";

const server = createServer((request, response) => {
  const hash = createHash("sha256");
  request.on("data", (chunk) => hash.update(chunk));
  request.on("end", () => {
    const text = hash.digest("hex");
    response.setHeader("content-type", "application/json");
    response.end(
      JSON.stringify({
        id: `msg_${text.slice(0, 16)}`,
        type: "message",
        role: "assistant",
        content: [{ type: "text", text }],
        stop_reason: "end_turn",
      }),
    );
  });
});
server.listen(0, "127.0.0.1", () => process.send(`http://127.0.0.1:${server.address().port}`));
