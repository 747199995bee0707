// Shows where a search of a trace found its text, and brings that into view in a long log.

document.addEventListener("tackroom:shown", () => {
  const needle = new URLSearchParams(location.search).get("q")?.trim().toLowerCase();
  const found = new Highlight();
  for (const it of needle ? document.querySelectorAll("#matches :is(.gist, .block, .prose)") : []) {
    const start = it.firstChild?.data.toLowerCase().indexOf(needle) ?? -1;
    if (start < 0 || start + needle.length > it.firstChild.length) continue;
    const range = new Range();
    range.setStart(it.firstChild, start);
    range.setEnd(it.firstChild, start + needle.length);
    found.add(range);
    it.scrollTop ||= range.getBoundingClientRect().top - it.getBoundingClientRect().top - 60;
  }
  CSS.highlights.set("found", found);
});
