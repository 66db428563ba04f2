import { defineConfig } from "@playwright/test";

export default defineConfig({
  testDir: "tests",
  fullyParallel: true,
  // More than the cores of a small machine, since each press first waits until its button has settled.
  workers: 3,
  forbidOnly: true,
  // Generous, because these wait for outcomes and measure nothing.
  timeout: 180_000,
  expect: { timeout: 30_000 },
  reporter: "list",
  use: {
    viewport: { width: 1280, height: 800 },
    actionTimeout: 30_000,
    screenshot: "only-on-failure",
    launchOptions: {
      executablePath: process.env.FORGE_TEST_CHROMIUM,
      // Only loopback can be reached. Under the name forge.test it is not a secure origin.
      args: ["--host-resolver-rules=MAP forge.test 127.0.0.1, MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"],
    },
  },
});
