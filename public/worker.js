// The service worker. It shows what is pushed, and opens an item when its notification is tapped. It handles no requests.

self.addEventListener("install", () => self.skipWaiting());

async function receive({ show, withdraw }) {
  if (show) {
    const { title, body, tag, page } = show;
    const options = { body, tag, icon: "/pkg/icon-192.png", data: { page }, renotify: tag === "test" };
    return self.registration.showNotification(title, options);
  }
  for (const notification of await self.registration.getNotifications({ tag: withdraw })) notification.close();
}

self.addEventListener("push", (event) => event.waitUntil(receive(event.data.json())));

// A tab that is open goes there itself, and so need not load again.
async function open(page) {
  const [tab] = await self.clients.matchAll({ type: "window", includeUncontrolled: true });
  if (!tab) return self.clients.openWindow(page);
  tab.postMessage({ open: page });
  return tab.focus();
}

self.addEventListener("notificationclick", (event) => {
  event.notification.close();
  event.waitUntil(open(event.notification.data.page));
});
