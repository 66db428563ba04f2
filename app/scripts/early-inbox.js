// Shows the inbox and takes answers until the WASM module has loaded. It is part of each page, so it costs no request.
(() => {
  if (location.pathname !== "/") return;
  const POLL_MS = 2000;
  // As in `presses.rs`: a button that has just appeared or moved takes no press.
  const PAUSE_MS = 800;
  const READING_MS = 3000;
  const wanted = new URLSearchParams(location.search).get("item");

  const call = async (name, body) => {
    const headers = { "content-type": "application/json", "forge-key": localStorage.getItem("forge-key") ?? "" };
    const request = { method: "POST", headers, body: JSON.stringify(body), signal: AbortSignal.timeout(30_000) };
    const response = await fetch(`/_page/${name}`, request);
    if (!response.ok) throw new Error(response.statusText);
    return response.json();
  };
  const load = () => call("early_inbox", {}).catch(() => null);

  const start = (panel, first) => {
    panel.innerHTML = `<header><h2>Needs you</h2></header><p role="status"></p><table class="inbox"><tbody></tbody></table>`;
    const status = panel.querySelector("[role=status]");
    const body = panel.querySelector("tbody");
    let pausedUntil = 0;
    let staysUntil = 0;

    const pause = (time = PAUSE_MS) => {
      pausedUntil = performance.now() + time;
    };
    const say = (words, isTrouble) => {
      status.textContent = words;
      status.className = isTrouble ? "caution" : "muted";
      staysUntil = performance.now() + READING_MS;
      pause();
    };
    // Rows keep their places, and what has been typed in them.
    const show = (items) => {
      const ids = items.map(([id]) => id);
      const gone = [...body.rows].filter((row) => !ids.includes(row.dataset.item));
      for (const row of gone) row.remove();
      const news = items.filter(([id]) => ![...body.rows].some((row) => row.dataset.item === id));
      for (const [id, cell] of news) {
        const row = body.insertRow(id === wanted ? 0 : -1);
        row.dataset.item = id;
        row.innerHTML = cell;
      }
      if (gone.length + news.length > 0) pause();
    };
    const press = async (button) => {
      const box = button.parentElement.querySelector(":scope > textarea");
      const withText = (key, value) => (box && key === "text" && value === "" ? box.value : value);
      pause(Number.POSITIVE_INFINITY);
      staysUntil = Number.POSITIVE_INFINITY;
      try {
        const reply = await call("submit", { action: JSON.parse(button.dataset.action, withText), zone: null });
        const { done = [], refused = [] } = reply.Finished ?? {};
        const other = reply.Planned ? "That needs to be confirmed once the page has loaded" : "That is under way";
        const lines = reply.Finished ? [...done, ...refused.map(({ reason }) => reason)] : [other];
        if (box && done.length > 0) box.value = "";
        show((await load()) ?? []);
        say(`${lines.join(". ")}.`, done.length === 0);
      } catch {
        say("FORGE did not answer, so this may or may not have been done.", true);
      }
    };
    panel.addEventListener("click", (click) => {
      const button = click.target.closest("[data-action]");
      if (!button) return;
      if (click.timeStamp < pausedUntil || staysUntil === Number.POSITIVE_INFINITY) click.preventDefault();
      else press(button);
    });

    const isInUse = () =>
      performance.now() < staysUntil || [...panel.querySelectorAll("textarea")].some((box) => box.value !== "");
    const endIfDone = () => {
      if (panel.hasAttribute("data-done") && !isInUse()) panel.replaceChildren();
    };
    new MutationObserver(endIfDone).observe(panel, { attributes: true });
    const poll = async () => {
      endIfDone();
      if (!body.isConnected) return;
      const items = document.hidden ? null : await load();
      if (items) show(items);
      setTimeout(poll, POLL_MS);
    };
    show(first);
    setTimeout(poll, POLL_MS);
  };

  const parsed = new Promise((resolve) => document.addEventListener("readystatechange", resolve, { once: true }));
  const begin = async () => {
    const [items] = await Promise.all([load(), parsed]);
    const panel = document.getElementById("early-inbox");
    if (!panel || panel.hasAttribute("data-done")) return;
    if (items?.length > 0) start(panel, items);
    else setTimeout(begin, POLL_MS);
  };
  begin();
})();
