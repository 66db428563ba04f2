// The browser's half of benches/fleet. It prints a line of JSON for each answer, and ends when its input does.
// Usage: node bench.mjs LINK JOB [ARGUMENT…]
import fs from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { chromium } from "@playwright/test";

const [link, job, ...given] = process.argv.slice(2);
const browser = await chromium.launch({
  executablePath: process.env.FORGE_TEST_CHROMIUM,
  args: ["--host-resolver-rules=MAP forge.test 127.0.0.1, MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"],
});
process.stdin.resume().on("end", () => process.exit());
const answer = (value) => console.log(JSON.stringify(value));
const untilLive = (page) => page.locator('[data-connection="Live"]').waitFor({ timeout: 60_000 });

async function open(address, options = {}) {
  const page = await browser.newPage({ viewport: { width: 1280, height: 800 }, ...options });
  // The first module's memory can be reached only as it is made.
  await page.addInitScript(() => {
    const instantiate = WebAssembly.instantiateStreaming;
    WebAssembly.instantiateStreaming = async (...parts) => {
      const made = await instantiate(...parts);
      window.wasmMemory ??= made.instance.exports.memory;
      return made;
    };
  });
  await page.goto(address);
  await untilLive(page);
  return { page, tools: await page.context().newCDPSession(page) };
}

const jobs = {
  /** The time from a press on a conversation's row until the frame that shows its messages. The server has not read it before. */
  async read(id) {
    const { page } = await open(link.replace("/?", "/conversations?"));
    const time = await page.locator(`a[href*="${id}"]`).evaluate((row) => {
      const start = performance.now();
      row.click();
      return new Promise((resolve) => {
        const look = () =>
          requestAnimationFrame(document.querySelector(".said") ? () => resolve(performance.now() - start) : look);
        look();
      });
    });
    answer(time);
  },

  /** For each of 40 saves, the time until the frame that shows it, and the bytes that reach the tab within a second. */
  async changes(path, file) {
    const { page, tools } = await open(link.replace("/?", `${path}?`));
    let received = 0;
    await tools.send("Network.enable");
    tools.on("Network.loadingFinished", ({ encodedDataLength }) => {
      received += encodedDataLength;
    });
    tools.on("Network.eventSourceMessageReceived", ({ eventName, data }) => {
      received += `event: ${eventName}\ndata: ${data}\n\n`.length;
    });
    // So that the stream, too, opens while the tools are listening.
    await page.reload();
    await untilLive(page);
    const beads = fs.readFileSync(file);
    const places = [beads.indexOf("change-"), beads.lastIndexOf("change-")];
    const [times, bytes] = [[], []];
    for (let number = 40; number >= 0; number--) {
      const mark = `change-${String(number).padStart(4, "0")}`;
      for (const place of places) beads.write(mark, place);
      fs.writeFileSync(`${file}.draft`, beads, { flush: true });
      await page.evaluate((wanted) => {
        window.shown = new Promise((resolve) => {
          const main = document.querySelector("main");
          const watcher = new MutationObserver(() => {
            if (!main.textContent.includes(wanted)) return;
            watcher.disconnect();
            requestAnimationFrame(() => resolve(Date.now()));
          });
          watcher.observe(main, { subtree: true, childList: true, characterData: true });
        });
      }, mark);
      await sleep(100);
      received = 0;
      const saved = Date.now();
      fs.renameSync(`${file}.draft`, file);
      times.push((await page.evaluate(() => window.shown)) - saved);
      await sleep(saved + 1_000 - Date.now());
      bytes.push(received);
    }
    answer([times.slice(1), bytes.slice(1)]);
  },

  /** With nothing cached, over plain HTTP, at Lighthouse's mobile settings. The median of five, then the module's sizes. */
  async phone() {
    const phone = { viewport: { width: 390, height: 844 }, isMobile: true, hasTouch: true };
    const { page, tools } = await open(link.replace("127.0.0.1", "forge.test"), phone);
    await tools.send("Network.enable");
    const slow4g = { offline: false, latency: 150, downloadThroughput: 1.6e6 / 8, uploadThroughput: 750e3 / 8 };
    await tools.send("Network.emulateNetworkConditions", slow4g);
    await tools.send("Emulation.setCPUThrottlingRate", { rate: 4 });
    const loads = [];
    while (loads.length < 5) {
      await tools.send("Network.clearBrowserCache");
      await page.reload({ waitUntil: "commit" });
      await untilLive(page);
      const moments = () => [performance.getEntriesByName("first-contentful-paint")[0].startTime, performance.now()];
      loads.push(await page.evaluate(moments));
    }
    const { origin, searchParams } = new URL(link);
    const size = async (encoding) => {
      const headers = { authorization: `Bearer ${searchParams.get("token")}`, "accept-encoding": encoding };
      return Number((await fetch(`${origin}/pkg/forge.wasm`, { headers })).headers.get("content-length"));
    };
    answer([...loads.sort(([one], [other]) => one - other)[2], await size("br"), await size("gzip")]);
  },

  async stay() {
    await open(link);
    answer(null);
  },

  /** Each minute it visits every page without a reload, and tells its memory on the first after a collection. */
  async tour() {
    const { page, tools } = await open(link);
    const paths = "/workers /tasks /graph /runs /conversations /report /costs /metrics /logs /chat /audit /".split(" ");
    for (;;) {
      for (const path of paths) {
        await page.evaluate((href) => document.querySelector(`nav a[href="${href}"]`).click(), path);
        await sleep(60_000 / paths.length);
      }
      await tools.send("HeapProfiler.collectGarbage");
      const { usedSize } = await tools.send("Runtime.getHeapUsage");
      const { nodes, jsEventListeners } = await tools.send("Memory.getDOMCounters");
      answer([usedSize, await page.evaluate(() => window.wasmMemory.buffer.byteLength), nodes, jsEventListeners]);
    }
  },
};
await jobs[job](...given);
