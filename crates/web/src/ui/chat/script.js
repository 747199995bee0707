// The pages under /chat.

(() => {
  const box = () => document.querySelector(".chat-words textarea");

  // Enter sends, and with Shift it begins a new line.
  addEventListener("keydown", (event) => {
    const { key, target } = event;
    if (key !== "Enter" || event.shiftKey || event.isComposing || target !== box()) return;
    event.preventDefault();
    if (target.value.trim()) target.form.requestSubmit(target.nextElementSibling);
  });

  // A form is emptied once it is answered, which would take along what was typed meanwhile.
  addEventListener("submit", ({ target }) => {
    if (target !== box()?.form) return;
    const words = box();
    words.readOnly = true;
    new MutationObserver((_, observer) => {
      if (target.ariaBusy) return;
      words.readOnly = false;
      observer.disconnect();
    }).observe(target, { attributeFilter: ["aria-busy"] });
  });

  // By the second half of a double click, another action may stand where the first one did.
  addEventListener("click", (event) => {
    if (event.detail > 1 && event.target.closest(".chat-pending button")) event.preventDefault();
  });

  // The next conversation begins with the user of the last.
  addEventListener("input", ({ target }) => {
    if (target.matches("#opening [name=user]")) localStorage.chatUser = target.value;
  });
  document.addEventListener("tackroom:shown", () => {
    const user = document.querySelector("#opening [name=user]");
    if (user) user.value ||= localStorage.chatUser ?? "";
  });

  document.addEventListener("tackroom:sent", () => {
    const log = document.querySelector(".chat-log");
    if (!log) return;
    log.scrollTop = 0;
    // A phone's keyboard would cover the answer.
    if (matchMedia("(pointer: fine), (pointer: none)").matches) box()?.focus();
  });
})();
