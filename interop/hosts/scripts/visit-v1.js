// Visits the bookshop with version 1 of the TypeScript SDK.
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";
import { StreamableHTTPClientTransport } from "@modelcontextprotocol/sdk/client/streamableHttp.js";
import { ElicitRequestSchema, ToolListChangedNotificationSchema } from "@modelcontextprotocol/sdk/types.js";
import { capabilities, identity, onQuestion, onToolsChanged, transportFrom, visit } from "./visit.js";

const client = new Client(identity, { capabilities });
client.setRequestHandler(ElicitRequestSchema, onQuestion);
client.setNotificationHandler(ToolListChangedNotificationSchema, onToolsChanged);

// This client tells the agreed revision to its transport alone.
const transport = transportFrom({ StdioClientTransport, StreamableHTTPClientTransport });
const tellTransport = transport.setProtocolVersion?.bind(transport);
let revision;
transport.setProtocolVersion = (agreed) => {
  revision = agreed;
  tellTransport?.(agreed);
};

await client.connect(transport);
await visit(client, revision);
