// The keyboard: `j` and `k` move between rows, and `data-key` names the key that works an element.

(() => {
  const visible = (selector) => [...document.querySelectorAll(selector)].filter((it) => it.checkVisibility());
  let prefix = "";

  function move(by) {
    const rows = visible("[data-row]");
    const here = rows.indexOf(document.activeElement.closest("[data-row]"));
    const first = rows.find((row) => row.getBoundingClientRect().top >= 0);
    const row = here < 0 ? first : rows[here + by];
    const target = row?.matches("a, summary, [tabindex]") ? row : row?.querySelector("a, summary, button");
    target?.focus();
    return target;
  }

  /** A key inside a row works only while that row has the focus. */
  function press(key) {
    const row = document.activeElement.closest("[data-row]");
    const fits = (it) => it.dataset.key === key && [null, row].includes(it.closest("[data-row]"));
    const target = [...document.querySelectorAll("[data-key]")].find(fits);
    if (target?.matches("textarea, select, input:not([type=checkbox], [type=radio])")) target.focus();
    else target?.click();
    return target;
  }

  function showKeys() {
    const keys = new Map(visible("[data-row]").length ? [["j", "Next row"], ["k", "Previous row"]] : []);
    for (const it of [...visible("main [data-key]"), ...visible(".bar [data-key]")]) {
      keys.set(it.dataset.key, it.dataset.keyLabel ?? it.ariaLabel ?? it.textContent);
    }
    const make = (name, ...content) => {
      const element = document.createElement(name);
      element.append(...content);
      return element;
    };
    const pair = ([key, effect]) => [make("dt", ...key.split(" ").map((it) => make("kbd", it))), make("dd", effect)];
    document.querySelector("#keys dl").replaceChildren(...[...keys].flatMap(pair));
    document.getElementById("keys").showModal();
  }

  addEventListener("click", ({ target }) => target.closest("#show-keys") && showKeys());

  addEventListener("keydown", (event) => {
    const { key, target } = event;
    if (event.defaultPrevented || event.ctrlKey || event.metaKey || event.altKey) return;
    if (document.querySelector("dialog[open]")) return;
    if (target.matches("textarea, select, input:not([type=checkbox], [type=radio])")) {
      if (key === "Escape") target.blur();
      return;
    }
    const keys = prefix + key;
    prefix = keys === "g" ? "g " : "";
    if (press(keys) ?? (keys === "j" ? move(1) : keys === "k" && move(-1))) event.preventDefault();
  });
})();
