// The static site's search. RECORDS has the facts of each entry, in the order of the page.
const form = document.getElementById("search");
const results = document.getElementById("results");
const timeline = [...results.children];
const records = [...results.querySelectorAll(".entry")].map((entry, at) => ({ entry, ...RECORDS[at] }));
const MOST_SHOWN = 200;
const SMALL_WORDS = /^(an?|and|are|do(es)?|did|for|how|in|is|of|on|our|the|to|we|what|which|why)$/;

const isAtOrBelow = (path, folder) => `${path}/`.startsWith(`${folder.replace(/\/$/, "")}/`);
const stem = (word) => word.replace(/(?<=[a-z]{4})(ing|e[ds]|s)$/, "");

// Those with more of the words lead, and then those with them in the title.
function search({ q, status, category, file, since }) {
  const typed = wordsOf(q);
  const telling = typed.filter((word) => !SMALL_WORDS.test(word));
  const matchers = (telling.length ? telling : typed).map(stem).map(matcher);
  const held = (text) => matchers.filter((matches) => matches(text)).length;
  const passing = records.filter(
    (each) =>
      (!status || each.statuses.includes(status)) &&
      (!category || each.category === category) &&
      (!file || each.files.some((path) => isAtOrBelow(path, file) || isAtOrBelow(file, path))) &&
      each.date >= since,
  );
  if (!matchers.length) return passing;
  for (const each of passing) {
    each.words ??= searchable(`${each.title} ${each.text}`);
    each.held = held(each.words);
    each.inTitle = each.held && held(searchable(each.title));
    each.passage = each.held && (() => passageOf(each.text, held));
  }
  return passing.filter((each) => each.held).sort((a, b) => b.held - a.held || b.inTitle - a.inTitle);
}

function passageOf(text, held) {
  const lines = text.split("\n").filter((line) => !line.startsWith("#"));
  const counted = lines.map((line) => [held(searchable(line)), line.replace(/^[-|] /, "")]);
  return counted.reduce((best, each) => (each[0] > best[0] ? each : best), [0, ""])[1];
}

function show() {
  const asked = Object.fromEntries(new FormData(form));
  const count = document.getElementById("count");
  if (!Object.values(asked).some(Boolean)) {
    count.textContent = "";
    return results.replaceChildren(...timeline);
  }
  const found = search(asked);
  const list = Object.assign(document.createElement("ol"), { className: "entries", hidden: !found.length });
  for (const { entry, passage } of found.slice(0, MOST_SHOWN)) {
    const snippet = list.appendChild(entry.cloneNode(true)).querySelector(".snippet");
    snippet.textContent = (asked.q && passage && passage()) || snippet.textContent;
  }
  results.replaceChildren(list);
  count.textContent = found.length
    ? `${found.length} of ${records.length} records${found[MOST_SHOWN] ? `; the first ${MOST_SHOWN} are shown` : ""}`
    : "Nothing found. Try other words, or fewer filters.";
}

for (const [name, value] of new URLSearchParams(location.search)) {
  if (form.elements.namedItem(name)) form.elements.namedItem(name).value = value;
}
form.addEventListener("input", () => {
  history.replaceState(null, "", addressOf(form));
  show();
});
form.addEventListener("submit", (event) => event.preventDefault());
form.hidden = false;
show();
