// Lists the tools with both TypeScript clients, which check each result against its schema, and calls each. Arguments: URL CALLS.
import { Client as Client1 } from "@modelcontextprotocol/sdk/client/index.js";
import { StreamableHTTPClientTransport as Transport1 } from "@modelcontextprotocol/sdk/client/streamableHttp.js";
import { Client as Client2, StreamableHTTPClientTransport as Transport2 } from "@modelcontextprotocol/client";

const [url, calls] = process.argv.slice(2);
const identity = { name: "checker", version: "1.0.0" };
const results = [];
for (const [client, Transport] of [
  [new Client1(identity), Transport1],
  [new Client2(identity, { versionNegotiation: { mode: "auto" } }), Transport2],
]) {
  await client.connect(new Transport(new URL(url)));
  await client.listTools();
  for (const call of JSON.parse(calls)) {
    const result = await client.callTool(call).catch((error) => ({ structuredContent: `${error}` }));
    results.push(JSON.stringify(result.structuredContent ?? result.content));
  }
  await client.close();
}
console.log(JSON.stringify(results));
