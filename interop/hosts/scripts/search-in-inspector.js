// Searches the bookshop in the Inspector's web UI. Arguments: CHROMIUM BOOKSHOP [SCREENSHOT].
import { openTool, withInspector } from "./inspector.js";

const [browserPath, bookshop, screenshot] = process.argv.slice(2);
const viewport = { width: 1560, height: 900 }; // a line of the result fits

// fieldsOf returns the labels of the controls that take a value, less the Inspector's own.
async function fieldsOf(screen) {
  const labels = await screen.locator("input, textarea, select").filter({ visible: true }).evaluateAll((controls) =>
    controls.map((control) => control.ariaLabel || control.labels[0]?.innerText || control.placeholder),
  );
  return labels.filter((label) => !/^(Search tools|Fetch lists|Paginated|Edit as JSON)/.test(label));
}

// capture saves the list, the form and the result, and leaves out the panels around them.
async function capture(page, screen, result) {
  const { x, y, width } = await screen.boundingBox();
  const text = await result.boundingBox();
  const style = "[aria-label=Copy] { visibility: hidden }"; // few fonts have its glyph
  await page.mouse.move(0, 0);
  await page.screenshot({ path: screenshot, style, animations: "disabled", clip: { x: x + 16, y: y + 16, width: width - 32, height: text.y + text.height + 14 - y } });
}

const seen = await withInspector({ target: [bookshop], browserPath, viewport }, async (page) => {
  const screen = await openTool(page, "search_books");
  const fields = await fieldsOf(screen);
  await screen.getByRole("textbox", { name: "query" }).fill("dune");
  await screen.getByRole("button", { name: "Execute Tool" }).click();
  const result = screen.getByText("books matching");
  await result.waitFor();
  if (screenshot) await capture(page, screen, result);
  return { fields, result: await result.innerText() };
});
console.log(JSON.stringify(seen));
