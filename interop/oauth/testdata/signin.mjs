// Knows only a server's URL. Signs in whenever it is told to, calls three tools, and prints what happened.
const [sdk, way, url] = process.argv.slice(2);

const { Client, StreamableHTTPClientTransport, SSEClientTransport, UnauthorizedError } =
  sdk === "v2"
    ? await import("@modelcontextprotocol/client")
    : Object.assign(
        {},
        ...(await Promise.all(
          ["index", "streamableHttp", "sse", "auth"].map((name) => import(`@modelcontextprotocol/sdk/client/${name}.js`)),
        )),
      );

const report = { consents: [], results: [] };
const kept = {};
const redirectUrl = "http://127.0.0.1/callback"; // never visited
const authProvider = {
  redirectUrl,
  clientMetadata: { client_name: "signin", redirect_uris: [redirectUrl], token_endpoint_auth_method: "none" },
  clientInformation: () => kept.client,
  saveClientInformation: (client) => void (kept.client = client),
  tokens: () => kept.tokens,
  saveTokens: (tokens) => void (kept.tokens = tokens),
  codeVerifier: () => kept.verifier,
  saveCodeVerifier: (verifier) => void (kept.verifier = verifier),
  async redirectToAuthorization(page) {
    report.consents.push(page.searchParams.get("scope").split(" ").sort().join(" "));
    const response = await fetch(page, { redirect: "manual" });
    kept.callback = new URL(response.headers.get("location")).searchParams;
  },
};

let client, transport;

async function connect() {
  const Transport = way === "sse" ? SSEClientTransport : StreamableHTTPClientTransport;
  transport = new Transport(new URL(url), { authProvider });
  client = new Client({ name: "signin", version: "1" }, way === "modern" ? { versionNegotiation: { mode: "auto" } } : {});
  await client.connect(transport);
}

async function signingIn(attempt) {
  try {
    return await attempt();
  } catch (error) {
    if (!(error instanceof UnauthorizedError)) throw error;
    await transport.finishAuth(sdk === "v2" ? kept.callback : kept.callback.get("code"));
    return attempt();
  }
}

await signingIn(connect);
for (const name of ["browse", "order", "refund"]) {
  const outcome = signingIn(() => client.callTool({ name, arguments: {} }));
  report.results.push(await outcome.then((result) => result.content[0].text, (error) => `error ${error.code ?? error}`));
}
await client.close();
console.log(JSON.stringify(report));
