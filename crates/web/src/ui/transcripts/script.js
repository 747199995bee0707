// The pages under /transcripts.

// No key may answer about a turn that nobody has seen yet, as one would that is held down or that
// comes while the last answer is still on its way.
addEventListener("keydown", (event) => {
  if (event.ctrlKey || event.metaKey || event.altKey || event.target.matches("input, textarea")) return;
  const isMark = [...document.querySelectorAll(".talk-marks [data-key]")].some((it) => it.dataset.key === event.key);
  if (isMark && (event.repeat || document.querySelector(".talk-desk [aria-busy]"))) event.preventDefault();
}, { capture: true });

// Nor may the second half of a double click.
addEventListener("click", (event) => {
  if (event.detail > 1 && event.target.closest(".talk-desk .talk-marks")) event.preventDefault();
});
