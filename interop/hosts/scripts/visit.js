// The visit to the bookshop that both TypeScript clients make. Arguments: TRANSPORT TARGET ERA PLAN.
const [via, target, era, plan] = process.argv.slice(2);

export const modern = era === "modern";
export const identity = { name: "customer", version: "1.0.0" };
export const capabilities = { elicitation: { form: {} } };

export function transportFrom({ StdioClientTransport, StreamableHTTPClientTransport }) {
  return via === "stdio" ? new StdioClientTransport({ command: target }) : new StreamableHTTPClientTransport(new URL(target));
}

const toolsChanged = Promise.withResolvers();
export const onToolsChanged = () => toolsChanged.resolve();

let underWay;
export function onQuestion({ params }) {
  return underWay.answers[underWay.questions.push(params.message) - 1];
}

// visit follows the plan with a connected client, closes it, and prints what it saw.
export async function visit(client, revision) {
  const { isbn, orders } = JSON.parse(plan);
  const toolNames = async () => (await client.listTools()).tools.map((tool) => tool.name);
  const stock = async () => JSON.parse((await client.readResource({ uri: `books://${isbn}` })).contents[0].text).stock;
  const call = async (name, args) => {
    const { content, isError } = await client.callTool({ name, arguments: args });
    return { text: content[0].text, isError };
  };

  const seen = { revision, toolsBefore: await toolNames(), orders: [] };
  await call("enable_recommendations");
  const patience = setTimeout(() => toolsChanged.reject(new Error("no notification said that the tools had changed")), 60_000);
  await toolsChanged.promise;
  clearTimeout(patience);
  seen.toolsAfter = await toolNames();
  seen.recommendation = (await call("recommend_book", { genre: "poetry" })).text;
  seen.stock = await stock();
  for (const answers of orders) {
    underWay = { answers, questions: [] };
    seen.orders.push({ ...(await call("order_book", { isbn })), questions: underWay.questions, stock: await stock() });
  }
  await client.close();
  console.log(JSON.stringify(seen));
}
