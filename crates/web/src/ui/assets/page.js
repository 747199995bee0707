// What a page does beyond links: sends forms, keeps itself current, and remembers the theme.
"use strict";

const tackroom = (() => {
  const root = document.documentElement;
  const LIVE_MS = 1000;
  /** Counts what was asked of the server, so that a slow answer cannot replace a newer one. */
  let asked = 0;
  let sending = 0;

  root.dataset.script = "";
  if (localStorage.theme) root.dataset.theme = localStorage.theme;

  /** Keeps the link's token out of the address bar, or shows it where the cookie was not sent. */
  function enter() {
    const url = new URL(location);
    const token = url.searchParams.get("token");
    if (document.querySelector("[data-locked]")) {
      if (token || !localStorage.token) return;
      url.searchParams.set("token", localStorage.token);
      location.replace(url);
    } else if (token) {
      localStorage.token = token;
      url.searchParams.delete("token");
      history.replaceState(null, "", url);
    }
  }

  /** Makes `old` like `next`, but for what the reader has opened, typed, selected or focused. */
  function morph(old, next) {
    if (old.nodeName !== next.nodeName || old.id !== next.id) return old.replaceWith(next);
    if (!(old instanceof Element)) {
      if (old.nodeValue !== next.nodeValue) old.nodeValue = next.nodeValue;
      return;
    }
    if (old.isEqualNode(next) || old.matches(".refused")) return;
    for (const name of new Set([...old.getAttributeNames(), ...next.getAttributeNames()])) {
      const value = next.getAttribute(name);
      if (name === "open" || value === old.getAttribute(name)) continue;
      if (value === null) old.removeAttribute(name);
      else old.setAttribute(name, value);
    }
    const named = new Map([...old.children].filter((it) => it.id).map((it) => [it.id, it]));
    let here = old.firstChild;
    for (const child of [...next.childNodes]) {
      const twin = child.id ? named.get(child.id) : here?.id ? null : here;
      if (!twin) {
        old.insertBefore(child, here);
        continue;
      }
      // What stood before it has gone or moved. Moving the twin instead would lose its focus.
      while (here && here !== twin && twin.parentNode === old) here = removed(here);
      if (twin === here) here = here.nextSibling;
      else old.insertBefore(twin, here);
      morph(twin, child);
    }
    while (here) here = here.matches?.(".refused") ? here.nextSibling : removed(here);
  }

  function removed(node) {
    const next = node.nextSibling;
    node.remove();
    return next;
  }

  function localise(page) {
    const year = new Date().getFullYear();
    const clock = { month: "short", day: "numeric", hour: "2-digit", minute: "2-digit" };
    const recent = new Intl.DateTimeFormat([], { ...clock, hourCycle: "h23" });
    const older = new Intl.DateTimeFormat([], { dateStyle: "medium" });
    for (const time of page.querySelectorAll("time[datetime]")) {
      const at = new Date(time.dateTime);
      time.title = time.dateTime;
      time.textContent = (at.getFullYear() === year ? recent : older).format(at);
    }
  }

  function show(page) {
    const hadFocus = document.activeElement !== document.body;
    localise(page);
    document.title = page.title;
    morph(document.querySelector("main"), page.querySelector("main"));
    if (hadFocus && document.activeElement === document.body) {
      document.querySelector("main").focus({ preventScroll: true });
    }
    document.dispatchEvent(new Event("tackroom:shown"));
  }

  async function ask(url, options) {
    const offline = document.getElementById("offline");
    try {
      const headers = { Authorization: `Bearer ${localStorage.token}` };
      const response = await fetch(url, { ...options, headers });
      const text = await response.text();
      offline.hidden = true;
      return { response, text, page: new DOMParser().parseFromString(text, "text/html") };
    } catch {
      offline.hidden = false;
      return {};
    }
  }

  /** Shows the page at `url` in place of this one, without a step in the history. */
  async function visit(url) {
    const turn = ++asked;
    const { page } = await ask(url ?? location.href);
    if (turn !== asked || !page?.querySelector("main")) return;
    if (url) history.replaceState(null, "", url);
    show(page);
  }

  async function send(form, button) {
    if (form.ariaBusy) return;
    const body = new URLSearchParams(new FormData(form, button));
    const action = button?.getAttribute("formaction") ?? form.getAttribute("action") ?? "";
    form.querySelector(".refused")?.remove();
    form.ariaBusy = "true";
    sending++;
    asked++;
    const { response, text, page } = await ask(action, { method: "POST", body });
    sending--;
    form.ariaBusy = null;
    if (!response?.ok) {
      const note = Object.assign(document.createElement("div"), { className: "refused", role: "alert" });
      const why = page?.getElementById("problem")?.childNodes;
      note.append(...(why ?? [text || "tackroom ui is not answering, so this may not have been done."]));
      return form.append(note);
    }
    form.reset();
    if (response.redirected && response.url !== location.href.split("#")[0]) {
      if (new URL(response.url).pathname !== location.pathname) scrollTo(0, 0);
      history.pushState(null, "", response.url);
    }
    show(page);
    document.dispatchEvent(new CustomEvent("tackroom:sent", { detail: form }));
  }

  /** A filter applies itself as it is changed. */
  function filter(form) {
    const url = new URL(form.getAttribute("action") ?? location.pathname, location);
    url.search = new URLSearchParams([...new FormData(form)].filter(([, value]) => value));
    return visit(url);
  }

  async function stayCurrent() {
    const began = performance.now();
    const isLive = document.querySelector("main[data-live]");
    if (isLive && !document.hidden && !sending && !typing) await visit();
    // A page that is slow to make is asked for less often.
    setTimeout(stayCurrent, Math.max(LIVE_MS, 4 * (performance.now() - began)));
  }

  function switchTheme() {
    const system = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
    const theme = (root.dataset.theme ?? system) === "dark" ? "light" : "dark";
    if (theme === system) {
      delete root.dataset.theme;
      localStorage.removeItem("theme");
    } else {
      root.dataset.theme = localStorage.theme = theme;
    }
  }

  async function copy(button) {
    await navigator.clipboard.writeText(button.previousElementSibling.textContent);
    button.textContent = "Copied";
    setTimeout(() => (button.textContent = "Copy"), 1500);
  }

  function openTarget() {
    const target = document.querySelector("details:target");
    if (target) target.open = true;
  }

  let typing = 0;
  addEventListener("input", ({ target }) => {
    if (!target.form?.matches("[data-filter]")) return;
    clearTimeout(typing);
    const timer = setTimeout(async () => {
      await filter(target.form);
      if (typing === timer) typing = 0;
    }, 120);
    typing = timer;
  });

  addEventListener("submit", (event) => {
    const form = event.target;
    if (event.defaultPrevented || !form.matches("[method=post], [data-filter]")) return;
    event.preventDefault();
    if (form.matches("[data-filter]")) filter(form);
    else send(form, event.submitter);
  });

  addEventListener("click", ({ target }) => {
    if (target.closest("#switch-theme")) switchTheme();
    else if (target.closest("[data-copy]")) copy(target);
    else if (!target.closest("a, button, input, label, summary") && getSelection().isCollapsed) {
      target.closest("tr[data-row]")?.querySelector("a")?.click();
    }
  });

  let shown = location.pathname + location.search;
  document.addEventListener("tackroom:shown", () => (shown = location.pathname + location.search));
  addEventListener("popstate", () => shown === location.pathname + location.search || visit());
  addEventListener("hashchange", openTarget);
  addEventListener("DOMContentLoaded", () => {
    enter();
    localise(document);
    document.dispatchEvent(new Event("tackroom:shown"));
    setTimeout(stayCurrent, LIVE_MS);
  });
  addEventListener("load", openTarget);

  return { visit };
})();
