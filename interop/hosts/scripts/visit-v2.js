// Visits the bookshop with version 2 of the TypeScript SDK.
import { Client, StreamableHTTPClientTransport } from "@modelcontextprotocol/client";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";
import { capabilities, identity, modern, onQuestion, onToolsChanged, transportFrom, visit } from "./visit.js";

const client = new Client(identity, { capabilities, versionNegotiation: { mode: modern ? "auto" : "legacy" } });
client.setRequestHandler("elicitation/create", onQuestion);
client.setNotificationHandler("notifications/tools/list_changed", onToolsChanged);

await client.connect(transportFrom({ StdioClientTransport, StreamableHTTPClientTransport }));
if (modern) await client.listen({ toolsListChanged: true });
await visit(client, client.getNegotiatedProtocolVersion());
