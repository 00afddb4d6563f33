const form = document.getElementById("filters");
const fold = (text) => text.normalize("NFC").toLowerCase();
const sections = [...document.querySelectorAll(".question")].map((element) => ({
  element,
  sources: [...element.querySelectorAll(".source")].map((card) => ({
    card,
    text: fold(card.querySelector(".about").textContent),
  })),
}));

function applyFilters() {
  const { words, question, tier, fetch } = Object.fromEntries(new FormData(form));
  const terms = fold(words).split(/\s+/).filter(Boolean);
  const narrowsSources = Boolean(terms.length || tier || fetch);
  let matches = 0;
  for (const { element, sources } of sections) {
    const isChosen = !question || element.dataset.question === question;
    for (const { card, text } of sources) {
      card.hidden = !(
        isChosen &&
        (!tier || card.dataset.tier === tier) &&
        (!fetch || card.dataset.fetch === fetch) &&
        terms.every((term) => text.includes(term))
      );
    }
    const shown = sources.filter(({ card }) => !card.hidden).length;
    element.hidden = !isChosen || (narrowsSources && !shown);
    matches += shown;
  }
  const count = `${matches || "No"} ${matches === 1 ? "match" : "matches"}`;
  form.elements.shown.value = narrowsSources || question ? count : "";
}

form.addEventListener("input", applyFilters);
form.addEventListener("submit", (event) => event.preventDefault());
// After "back", the browser restores the form's values without an input event.
window.addEventListener("pageshow", applyFilters);
form.hidden = false;
