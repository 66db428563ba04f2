// This browser's notifications. The Alerts page calls `forgeAlerts`; `worker.js` shows what is pushed.

const DEVICE = "forge-device";
const SHOWN = "forge-shown";
const MOST_AT_ONCE = 5;
const TOGETHER = "all-tab";
const RETRY_MS = 5000;
const SUBSCRIBING_MS = 10_000;

const device = () => localStorage.getItem(DEVICE);
const sleep = (time) => new Promise((resolve) => setTimeout(resolve, time));

/** Why this browser cannot show notifications, if it cannot. */
function obstacle() {
  if (!isSecureContext) return "Browsers allow notifications only over HTTPS or on localhost, and this is plain HTTP.";
  if (!("Notification" in window && "serviceWorker" in navigator)) {
    return /iPhone|iPad/.test(navigator.userAgent)
      ? "On an iPhone or iPad, first choose Share and then Add to Home Screen, and open FORGE from there."
      : "This browser has no notifications, as in a private window.";
  }
  if (Notification.permission === "denied") return "Notifications are blocked for FORGE in this browser's settings.";
}

function name() {
  const first = (names) => Object.entries(names).find(([sign]) => navigator.userAgent.includes(sign))?.[1];
  const browser = first({ "Edg/": "Edge", Firefox: "Firefox", Chrome: "Chrome", Safari: "Safari" }) ?? "A browser";
  const system = first({ Android: "Android", iPhone: "iPhone", Mac: "Mac", Windows: "Windows", Linux: "Linux" });
  return system ? `${browser} on ${system}` : browser;
}

async function subscribe(registration, applicationServerKey) {
  // One that is there may be for another server's key, or another person.
  await (await registration.pushManager.getSubscription())?.unsubscribe();
  const subscription = await registration.pushManager.subscribe({ userVisibleOnly: true, applicationServerKey });
  const { endpoint, keys } = subscription.toJSON();
  return { endpoint, ...keys };
}

/** It gives a `Browser` as JSON. It must be called from a press. */
async function switchOn(key) {
  if ((await Notification.requestPermission()) !== "granted") throw "This browser was not allowed to notify you";
  await navigator.serviceWorker.register("/pkg/worker.js", { scope: "/" });
  const subscribing = subscribe(await navigator.serviceWorker.ready, key).catch(() => null);
  const push = await Promise.race([subscribing, sleep(SUBSCRIBING_MS)]);
  const random = crypto.randomUUID().replaceAll("-", "");
  localStorage.setItem(DEVICE, device() ?? random);
  return JSON.stringify({ id: device(), name: name(), push: push ?? null });
}

/** That ends its subscription too. */
async function switchOff() {
  localStorage.removeItem(DEVICE);
  await (await navigator.serviceWorker?.getRegistration("/"))?.unregister();
}

async function show({ title, body, tag, page }) {
  const options = { body, tag, icon: "/pkg/icon-192.png", data: { page }, renotify: !tag.startsWith("item-") };
  await (await navigator.serviceWorker.ready).showNotification(title, options);
}

async function follow({ due, open }) {
  const shown = JSON.parse(localStorage.getItem(SHOWN) ?? "[]").filter((tag) => open.includes(tag));
  const news = due.filter(({ tag }) => !shown.includes(tag));
  localStorage.setItem(SHOWN, JSON.stringify([...shown, ...news.map(({ tag }) => tag)]));
  const together = { ...news[0], body: news.map(({ body }) => body).join("\n"), tag: TOGETHER, page: "/" };
  for (const notice of news.length > MOST_AT_ONCE ? [together] : news) await show(notice);
  for (const notification of await (await navigator.serviceWorker.ready).getNotifications()) {
    const { tag } = notification;
    const isOver = tag.startsWith("item-") ? !open.includes(tag) : tag.startsWith("all-") && open.length === 0;
    if (isOver) notification.close();
  }
}

/** Each request waits for news, so no timer is needed, which a hidden tab would slow to once a minute. */
async function listen() {
  let known = null;
  while (device()) {
    const headers = { "content-type": "application/json", "forge-key": localStorage.getItem("forge-key") ?? "" };
    const body = JSON.stringify({ browser: device(), known });
    try {
      const response = await fetch("/_page/tab_news", { method: "POST", headers, body });
      if (response.status === 401) return;
      if (!response.ok) throw new Error(response.statusText);
      known = await response.json();
      if (!known) return;
      await follow(known);
    } catch {
      await sleep(RETRY_MS);
    }
  }
}

/** One tab listens for all of them, and the next takes over when it closes. */
function watch() {
  if (device() && !obstacle()) navigator.locks.request("forge-alerts", listen);
}

function go(page) {
  // The router follows a link without loading the page again.
  const link = Object.assign(document.createElement("a"), { href: page, hidden: true });
  document.body.append(link);
  link.click();
  link.remove();
}

navigator.serviceWorker?.addEventListener("message", ({ data }) => go(data.open));
navigator.serviceWorker?.startMessages();

// Whoever uses this browser next must not get the alerts of the one who has left.
addEventListener("submit", async (event) => {
  if (event.target.getAttribute("action") !== "/sign-out" || !device()) return;
  event.preventDefault();
  await switchOff().finally(() => event.target.submit());
});

const showTest = () => show({ title: "FORGE", body: "This is a test. Alerts reach you here.", tag: "test", page: "/" });
globalThis.forgeAlerts = { obstacle, device, switchOn, switchOff, watch, showTest };
watch();
