// Firefox and WebKit as the system packages them, driven through WebDriver.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { Builder, By, type WebDriver, type WebElement } from "selenium-webdriver";
import { NOTE_IF_IGNORED } from "./actions";
import { expect, peer } from "./fixtures";
import { type Forge, freePort, type Machine } from "./machine";

export interface Engine {
  name: string;
  /** The variable that names its WebDriver server. */
  variable: string;
  capabilities: object;
}

export const ENGINES: Engine[] = [
  {
    name: "Firefox",
    variable: "FORGE_TEST_GECKODRIVER",
    // With no names to look up, it reaches only loopback.
    capabilities: { browserName: "firefox", "moz:firefoxOptions": { prefs: { "network.dns.disabled": true } } },
  },
  { name: "WebKit", variable: "FORGE_TEST_WEBKIT_DRIVER", capabilities: { browserName: "MiniBrowser" } },
];

/** What the page has thrown or complained of. WebDriver has no way to read the console. */
const NOTE_ERRORS = `window.errors = [];
  addEventListener("error", (event) => errors.push(event.message));
  addEventListener("unhandledrejection", (event) => errors.push(String(event.reason)));
  console.error = console.warn = (...words) => errors.push(words.join(" "));`;

/** A screen of its own, since WebKit has no headless mode. */
async function startDisplay(machine: Machine): Promise<string> {
  const screen = ["-displayfd", "1", "-screen", "0", "1400x1000x24", "-nolisten", "tcp"];
  const server = spawn("Xvfb", screen, { stdio: ["ignore", "pipe", "ignore"] });
  machine.keep(server);
  const [number] = await once(server.stdout, "data");
  return `:${String(number).trim()}`;
}

export class Tab {
  private constructor(readonly driver: WebDriver) {}

  static async start(machine: Machine, engine: Engine): Promise<Tab> {
    const program = peer(engine.variable);
    const port = await freePort();
    const { HOME, TMPDIR, LANG } = machine.environment;
    const env = { HOME, TMPDIR, LANG, PATH: "/usr/bin:/bin", DISPLAY: await startDisplay(machine) };
    machine.keep(spawn(program, [`--port=${port}`], { env, stdio: "ignore" }));
    const address = `http://127.0.0.1:${port}`;
    await expect(() => fetch(`${address}/status`)).toPass();
    const builder = new Builder().disableEnvironmentOverrides().usingServer(address);
    const tab = new Tab(await builder.withCapabilities(engine.capabilities).build());
    await tab.resize(1280);
    return tab;
  }

  async resize(width: number): Promise<void> {
    await this.driver.manage().window().setRect({ width, height: 900 });
  }

  /** Signs in by link and waits until the page is live. */
  async open(forge: Forge, address = "/"): Promise<void> {
    const url = new URL(address, forge.origin);
    url.searchParams.set("token", forge.token);
    await this.driver.get(url.href);
    await this.driver.executeScript(NOTE_ERRORS);
    await this.expectText(".connection", "Live");
  }

  async expectText(selector: string, text: string): Promise<void> {
    const script = "return [...document.querySelectorAll(arguments[0])].map((one) => one.textContent).join(' ')";
    await expect.poll(() => this.driver.executeScript(script, selector)).toContain(text);
  }

  /** The first that is on show and has these words. */
  async find(selector: string, text = ""): Promise<WebElement> {
    for (const element of await this.driver.findElements(By.css(selector))) {
      if ((await element.isDisplayed()) && (await element.getText()).includes(text)) return element;
    }
    throw new Error(`no ${selector} shows "${text}"`);
  }

  /** FORGE ignores a press on a control that has just appeared or moved, so it presses until one is taken. */
  async press(selector: string, text: string): Promise<void> {
    await expect(async () => {
      await this.driver.executeScript(NOTE_IF_IGNORED);
      await (await this.find(selector, text)).click();
      expect(await this.driver.executeScript("return window.wasIgnored")).toBeFalsy();
    }).toPass({ timeout: 30_000 });
  }

  async type(selector: string, keys: string): Promise<void> {
    await expect(() => this.find(selector)).toPass({ timeout: 30_000 });
    await (await this.find(selector)).sendKeys(keys);
  }

  errors(): Promise<string[]> {
    return this.driver.executeScript("return window.errors");
  }
}
