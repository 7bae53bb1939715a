// Makes selections in `samples.tangled`, and writes down each with the page's figures, for Python to check.

import { writeFileSync } from "node:fs";
import { test } from "node:test";
import { drag, go, host, press, sample } from "./pages.mjs";

test("selections", async () => {
  const { page, lastSent } = await host("tangled");
  const seen = [];
  async function note() {
    await go(page, "Source");
    const figures = await page.locator(".listing").evaluate((table) =>
      Array.from(table.querySelectorAll("data"), (data) => {
        const [cell, row] = [data.closest("td"), data.closest("tr")];
        const title = table.rows[0].cells[cell.cellIndex].textContent;
        return [`${row.querySelector("th").textContent} ${title}`, Number(data.value)];
      }),
    );
    seen.push({ selection: (await lastSent("select"))?.selection ?? null, figures: Object.fromEntries(figures) });
  }
  async function chooseFrame(...options) {
    await go(page, "Flame graph");
    for (const option of options) await page.getByLabel(option).click();
    await page.locator("canvas").click({ position: { x: 3, y: 52 } });
    await note();
  }

  await note();
  await drag(page.locator(".overview"), 0.313, 0.771);
  await note();
  for (const lane of ["lane ,200,", "lane ,100,101"]) {
    await go(page, "Timeline");
    await page.locator(`[data-key="${lane}"]`).click();
    await note();
  }
  await press(page, "Escape");
  await chooseFrame();
  await chooseFrame("Inverted");
  await drag(page.locator(".overview"), 0.1, 0.9);
  await chooseFrame("Fold libraries", "By line");
  writeFileSync(sample("selections.json"), JSON.stringify(seen));
});
