// Opens the MCP Inspector's web UI in headless Chromium.
import { spawn } from "node:child_process";
import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { mkdtemp, rm } from "node:fs/promises";
import { createServer } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { fileURLToPath } from "node:url";
import { chromium } from "playwright-core";

const host = "127.0.0.1";
const patience = 60_000;
const inspectorProgram = fileURLToPath(new URL("../../node_modules/.bin/mcp-inspector", import.meta.url));
const offline = ["--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking", "--disable-component-update", "--disable-sync"];

// withInspector connects the Inspector to a server, and returns what use(page) returns.
// target is the server's command with its arguments, or its URL, in an array; browserPath
// is Chromium's program. Other options are those of Playwright's newPage.
export async function withInspector({ target, browserPath, ...pageOptions }, use) {
  await using cleanup = new AsyncDisposableStack();
  const url = await startInspector(target, cleanup);
  const browser = await chromium.launch({ executablePath: browserPath, args: offline });
  cleanup.defer(() => browser.close());
  const page = await browser.newPage(pageOptions);
  page.setDefaultTimeout(patience);
  await page.goto(url);
  await page.getByRole("switch", { name: "Connect or disconnect" }).click({ force: true });
  return await use(page);
}

// openTool shows a tool's form, and returns the screen that it is on.
export async function openTool(page, name) {
  await page.getByText("Tools", { exact: true }).first().click();
  const screen = page.getByTestId("tools-screen");
  await screen.getByText(name, { exact: true }).click();
  await screen.getByRole("button", { name: "Execute Tool" }).waitFor();
  return screen;
}

async function startInspector(target, cleanup) {
  const home = await mkdtemp(join(tmpdir(), "inspector-"));
  cleanup.defer(() => rm(home, { recursive: true, force: true }));
  const [port, sandboxPort, appPort] = await freePorts(3);
  const token = randomUUID();
  const inspector = spawn(process.execPath, [inspectorProgram, "--web", ...target], {
    stdio: ["ignore", process.stderr, process.stderr],
    env: {
      ...process.env,
      HOME: home,
      HOST: host,
      CLIENT_PORT: port,
      MCP_SANDBOX_PORT: sandboxPort,
      MCP_APP_ORIGIN_PORT: appPort,
      MCP_AUTO_OPEN_ENABLED: "false",
      MCP_INSPECTOR_API_TOKEN: token,
      MCP_INSPECTOR_SECRET_STORE: "memory",
    },
  });
  const exited = once(inspector, "exit");
  cleanup.defer(() => {
    inspector.kill();
    return exited;
  });

  const url = `http://${host}:${port}/?MCP_INSPECTOR_API_TOKEN=${token}`;
  for (const deadline = Date.now() + patience; inspector.exitCode === null && Date.now() < deadline; await sleep(100)) {
    if (await fetch(url, { method: "HEAD" }).catch(() => false)) return url;
  }
  throw new Error(`the Inspector did not listen on port ${port}`);
}

async function freePorts(count) {
  const listeners = Array.from({ length: count }, () => createServer().listen(0, host));
  await Promise.all(listeners.map((listener) => once(listener, "listening")));
  const ports = listeners.map((listener) => listener.address().port);
  await Promise.all(listeners.map((listener) => once(listener.close(), "close")));
  return ports;
}
