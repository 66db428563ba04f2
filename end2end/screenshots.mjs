// Saves pages of a running FORGE at three widths, light and dark.
// Usage: node screenshots.mjs LINK FOLDER [PATH…], where LINK is the one that FORGE printed.
import { chromium } from "@playwright/test";

const [link, folder, ...given] = process.argv.slice(2);
const usual = "/ /workers /tasks /graph /runs /conversations /report /costs /metrics /logs /chat /audit".split(" ");
const paths = given.length > 0 ? given : usual;
const sizes = [
  { width: 390, height: 844 },
  { width: 1280, height: 800 },
  { width: 1920, height: 1080 },
];

const browser = await chromium.launch({ executablePath: process.env.FORGE_TEST_CHROMIUM });
const page = await browser.newPage();
page.on("console", (message) => console.log(message.text()));
await page.goto(link);
for (const [index, path] of paths.entries()) {
  for (const size of sizes) {
    await page.setViewportSize(size);
    await page.goto(new URL(path, link).href);
    await page.locator('[data-connection="Live"]').waitFor();
    for (const colorScheme of ["light", "dark"]) {
      await page.emulateMedia({ colorScheme });
      await page.screenshot({ path: `${folder}/${index}-${size.width}-${colorScheme}.png` });
    }
  }
}
await browser.close();
