// Has both TypeScript clients call echo with each message on stdin. They check each result against its schema. Argument: URL.
import assert from "node:assert/strict";
import { json } from "node:stream/consumers";
import * as v2 from "@modelcontextprotocol/client";
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StreamableHTTPClientTransport } from "@modelcontextprotocol/sdk/client/streamableHttp.js";

const messages = await json(process.stdin);
for (const sdk of [{ Client, StreamableHTTPClientTransport }, v2]) {
  const client = new sdk.Client({ name: "customer", version: "1.0.0" });
  await client.connect(new sdk.StreamableHTTPClientTransport(new URL(process.argv[2])));
  await client.listTools();
  for (const message of messages) {
    const result = await client.callTool({ name: "echo", arguments: message });
    assert.deepEqual(result.structuredContent, message, result.content[0].text);
  }
  await client.close();
}
