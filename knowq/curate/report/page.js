const form = document.getElementById("filters");

const textOf = (parent, selector) =>
  [...parent.querySelectorAll(selector)].map((each) => each.textContent).join(" ");
const sections = [...document.querySelectorAll(".question")].map((element) => {
  const cards = [...element.querySelectorAll("[data-source]")].map((card) => ({
    card,
    text: searchable(`${textOf(card, ".title, .place, .excerpt, .has")} ${card.dataset.site}`),
  }));
  const count = element.querySelector(".count");
  return { element, cards, count, unfiltered: count.textContent };
});
const sourcesIn = (cards) => new Set(cards.map(({ card }) => card.dataset.source)).size;
const everyCard = sections.flatMap(({ cards }) => cards);
const counted = (number, noun) => `${number} ${noun}${number === 1 ? "" : "s"}`;

function shownCount(element) {
  const all = (selector) => element.querySelectorAll(selector).length;
  const shown = (selector) => all(`${selector}:not([hidden])`);
  const [answers, apart] = [shown("[data-answers]"), shown(".former")];
  return (
    `${shown(".source")} of ${counted(all(".source"), "source")}` +
    (answers ? `, with ${counted(answers, "likely answer")}` : "") +
    (apart ? `; ${apart} set apart` : "")
  );
}

function applyFilters() {
  const { words, question, tier, state } = Object.fromEntries(new FormData(form));
  const matchers = wordsOf(words).map(matcher);
  const isNarrowed = Boolean(matchers.length || tier || state);
  for (const { element, cards, count, unfiltered } of sections) {
    const isChosen = !question || element.id === question;
    for (const { card, text } of cards) {
      card.hidden = !(
        isChosen &&
        (!tier || card.dataset.tier === tier) &&
        (!state || card.dataset.state === state) &&
        matchers.every((matches) => matches(text))
      );
    }
    for (const group of element.querySelectorAll(".apart")) {
      group.hidden = !group.querySelector("li:not([hidden])");
    }
    element.hidden = !isChosen || (isNarrowed && cards.every(({ card }) => card.hidden));
    count.textContent = isNarrowed ? shownCount(element) : unfiltered;
  }
  const total = counted(sourcesIn(everyCard), "source");
  const shown = sourcesIn(everyCard.filter(({ card }) => !card.hidden));
  form.elements.shown.value = isNarrowed || question ? `${shown} of ${total}` : total;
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
