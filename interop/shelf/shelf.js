// Opens the bookshop's shelf in the Inspector's app view. Arguments: CHROMIUM BOOKSHOP [SCREENSHOT].
import { withInspector } from "../hosts/scripts/inspector.js";

const [browserPath, bookshop, screenshot] = process.argv.slice(2);
const viewport = { width: 1760, height: 900 }; // six books fit in a row

// capture saves the list of apps and the shelf, and leaves out the panels around them.
async function capture(page, shelf) {
  const { x, y } = await page.getByText("MCP Apps").boundingBox();
  const box = await shelf.boundingBox();
  const clip = { x: x - 16, y: y - 16, width: box.x + box.width - x + 32, height: box.y + box.height - y + 16 };
  await page.screenshot({ path: screenshot, animations: "disabled", clip });
}

const seen = await withInspector({ target: [bookshop], browserPath, viewport }, async (page) => {
  const errors = [];
  page.on("pageerror", (error) => errors.push(error.message));
  await page.getByText("Apps", { exact: true }).first().click();
  await page.getByText("show_shelf", { exact: true }).first().click();
  const shelf = page.frameLocator("iframe").frameLocator("iframe").getByRole("list"); // in the sandbox's own frame
  const books = shelf.getByRole("listitem");
  await books.first().waitFor();
  if (screenshot) await capture(page, shelf);
  return { books: await books.allInnerTexts(), errors };
});
console.log(JSON.stringify(seen));
