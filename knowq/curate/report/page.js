const form = document.getElementById("filters");

const textOf = (parent, selector) =>
  [...parent.querySelectorAll(selector)].map((each) => each.textContent).join(" ");
const sections = [...document.querySelectorAll(".question")].map((element) => {
  const question = textOf(element, "h2");
  const cards = [...element.querySelectorAll("[data-source]")].map((card) => ({
    card,
    text: searchable(`${question} ${textOf(card, ".title, .excerpt")} ${card.dataset.site}`),
  }));
  return { element, cards, text: searchable(question) };
});
const sourcesIn = (cards) => new Set(cards.map(({ card }) => card.dataset.source)).size;
const everyCard = sections.flatMap(({ cards }) => cards);

function applyFilters() {
  const { words, question, tier, state } = Object.fromEntries(new FormData(form));
  const matchers = wordsOf(words).map(matcher);
  const hasWords = (text) => matchers.every((matches) => matches(text));
  for (const { element, cards, text } of sections) {
    const isChosen = !question || element.id === question;
    for (const { card, text } of cards) {
      card.hidden = !(
        isChosen &&
        (!tier || card.dataset.tier === tier) &&
        (!state || card.dataset.state === state) &&
        hasWords(text)
      );
    }
    for (const group of element.querySelectorAll(".apart")) {
      group.hidden = !group.querySelector("li:not([hidden])");
    }
    const isAskedFor = isChosen && !tier && !state && hasWords(text);
    element.hidden = !isAskedFor && cards.every(({ card }) => card.hidden);
  }
  const total = sourcesIn(everyCard);
  const shown = sourcesIn(everyCard.filter(({ card }) => !card.hidden));
  const isFiltered = matchers.length || question || tier || state;
  const noun = total === 1 ? "source" : "sources";
  form.elements.shown.value = isFiltered ? `${shown} of ${total} ${noun}` : `${total} ${noun}`;
}

form.addEventListener("input", applyFilters);
form.addEventListener("submit", (event) => event.preventDefault());
// A link must not lead to a question that the filters hide.
document.addEventListener("click", ({ target }) => {
  const link = target.closest("a[href^='#q']");
  if (link && document.querySelector(link.hash).hidden) {
    form.reset();
    applyFilters();
  }
});
// After "back", the browser restores the form's values without an input event.
window.addEventListener("pageshow", applyFilters);
form.hidden = false;
