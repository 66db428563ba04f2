import { spawnSync } from "node:child_process";
import { once } from "node:events";
import http from "node:http";
import type { AddressInfo } from "node:net";
import { json } from "node:stream/consumers";
import { answer, press, toast } from "../support/actions";
import { expect, open, row, test } from "../support/fixtures";
import { binary } from "../support/machine";
import { spend } from "../support/spend";

const CONFIG = "home/.forge/config.yaml";
const SUBSCRIPTIONS = "home/.forge/subscriptions.yaml";

test("each worse level of a budget or a quota alerts again, and ends a snooze", async ({ page, machine }) => {
  // A loopback stand-in for a webhook.
  const heard: string[] = [];
  const receiver = http.createServer(async (request, response) => {
    const { items } = (await json(request)) as { items: { kind: string; title: string }[] };
    heard.push(...items.map(({ kind, title }) => `${kind} ${/\d+%/.exec(title)}`));
    response.end();
  });
  await once(receiver.listen(0, "127.0.0.1"), "listening");
  receiver.unref();
  const alerts = { webhook: `http://127.0.0.1:${(receiver.address() as AddressInfo).port}`, delay_seconds: 0 };
  machine.write(CONFIG, JSON.stringify({ alerts, cost_tracking: { daily_budget_usd: 10 } }));
  machine.write(SUBSCRIPTIONS, "subscriptions: [{provider: Anthropic, plan: Max, monthly_tokens: 1000000}]");
  machine.writeBeads("shop", []);
  spend(machine, "one", 9.2);
  await open(page, await machine.start());
  const budget = row(page.locator("#inbox table").first(), "budget");
  const at = (...percents: number[]) => percents.flatMap((percent) => [`budget ${percent}%`, `quota ${percent}%`]);
  await expect.poll(() => heard).toEqual(at(92));

  spend(machine, "one", 0.1);
  await expect(budget).toContainText("93%");
  await press(budget, "Snooze");
  await answer(page, { For: "15 minutes" }, "Snooze");
  await expect(toast(page)).toContainText("Snoozed");
  await expect(budget).toBeHidden();
  spend(machine, "one", 0.7);
  await expect(budget).toContainText("100%");
  await expect.poll(() => heard).toEqual(at(92, 100));
  spend(machine, "one", 30);
  await expect.poll(() => heard).toEqual(at(92, 100, 400));

  const resetsAt = Math.round(Date.now() / 1000) + 3600;
  const logWindow = (utilization: number) => {
    const rate_limit_info = { rateLimitType: "five_hour", utilization, resetsAt };
    const record = { type: "rate_limit_event", timestamp: new Date(), rate_limit_info };
    machine.write("home/.forge/logs/one.log", `${JSON.stringify(record)}\n`, "a");
  };
  heard.length = 0;
  logWindow(0.92);
  await expect.poll(() => heard).toEqual(["quota 92%"]);
  logWindow(0.95);
  await expect(page.locator("#inbox")).toContainText("5-hour window is 95% used");
  logWindow(1);
  await expect.poll(() => heard).toEqual(["quota 92%", "quota 100%"]);
});

test("the page and doctor name each unknown key, and none of the terminal app's", async ({ page, machine }) => {
  const doctor = () => {
    const options = { cwd: machine.path("code"), env: machine.environment, encoding: "utf8" } as const;
    const { checks } = JSON.parse(spawnSync(binary(), ["doctor", "--json"], options).stdout);
    const settings = checks.filter(({ finding }: Record<string, string>) => finding.includes(".yaml"));
    return settings.map(({ verdict, finding }: Record<string, string>) => `${verdict} ${finding.replace(/^.*\//, "")}`);
  };
  const terminalApp = `chat_backend: {command: claude, args: [-p], model_aliases: {sonnet: x}}
hotkeys: {overview: o}
dashboard: {max_fps: 60}
`;
  const costs = "cost_tracking:\n  enabled: true\n  forecast_days: 30\n";
  machine.writeBeads("shop", []);
  machine.write(CONFIG, `${terminalApp}${costs}  daily_budget_usd: 10\n`);
  await open(page, await machine.start(), "/costs");
  const warnings = page.locator(".notice.warning");
  await expect(row(page.locator("#limits"), "Today")).toContainText("of $10.00");
  await expect(warnings).toHaveCount(0);
  expect(doctor()).toEqual(["ok config.yaml"]);

  const slips = `  daily_budget: 10
monthly_budget_usd: 99
prices: {mine: {input: 1, output: 2, long_context: {above: 9, input: 2, output: 2, ouput: 3}}}
launchers: {box: {exectuable: a}}
zzz: {a: 1}
`;
  machine.write(SUBSCRIPTIONS, "subscriptions: [{provider: Z.ai, plan: Pro, monthly_token: 5}]");
  machine.write(CONFIG, terminalApp + costs + slips);
  const named = [
    ["config.yaml:7", "cost_tracking.daily_budget", "cost_tracking.daily_budget_usd"],
    ["config.yaml:8", "monthly_budget_usd", "cost_tracking.monthly_budget_usd"],
    ["config.yaml:9", "prices.mine.long_context.ouput", "prices.mine.long_context.output"],
    ["config.yaml:10", "launchers.box.exectuable", "launchers.box.executable"],
    ["subscriptions.yaml:1", "subscriptions.monthly_token", "subscriptions.monthly_tokens"],
  ].map(([place, key, nearest]) => ({ place, words: `\`${key}\` is not a known key; the nearest is \`${nearest}\`` }));
  await expect(warnings).toHaveCount(6);
  await expect(warnings).toContainText(named.map(({ words }) => words));
  const found = doctor();
  expect(found.splice(4, 1)[0]).toMatch(/^warning config\.yaml:11: `zzz` is not/);
  expect(found).toEqual(named.map(({ place, words }) => `problem ${place}: ${words}`));

  // Without its check a run would do more than was meant, so this file is not used.
  machine.write(SUBSCRIPTIONS, "");
  machine.write(CONFIG, "workspaces: [{path: a, chek: b}]\nruns: {budget: 5}\n");
  await expect(warnings).toHaveText([/last good settings.*`workspaces.check`/, /`runs.budget`.*`runs.budget_usd`/]);
  expect(doctor()).toEqual([expect.stringMatching(/^problem .*chek/), expect.stringMatching(/^problem .*budget_usd/)]);
});
