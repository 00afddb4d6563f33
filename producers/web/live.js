// Without this script every form still works, by loading a whole page.
async function refresh(id, address) {
  const part = document.getElementById(id);
  try {
    const answer = await fetch(address);
    const page = new DOMParser().parseFromString(await answer.text(), "text/html");
    const fresh = page.getElementById(id) ?? page.getElementById("main");
    if (fresh.innerHTML !== part.innerHTML) part.replaceChildren(...fresh.childNodes);
    return fresh;
  } catch {
    part.textContent = "The server has stopped. Run knowq serve again, and open its address.";
  }
}

const searchForm = document.getElementById("search");
if (searchForm) {
  // One request at a time, so that fast typing neither queues work nor shows an older answer.
  let shown = addressOf(searchForm);
  let isBusy = false;
  const update = async () => {
    if (isBusy) return;
    isBusy = true;
    while (shown !== addressOf(searchForm)) {
      shown = addressOf(searchForm);
      history.replaceState(null, "", shown);
      await refresh("results", shown);
      const count = document.querySelector("#results [data-count]");
      document.getElementById("count").textContent = count?.dataset.count ?? "";
    }
    isBusy = false;
  };
  let timer;
  searchForm.addEventListener("input", () => {
    clearTimeout(timer);
    timer = setTimeout(update, 120);
  });
  searchForm.addEventListener("submit", (event) => {
    event.preventDefault();
    update();
  });
}

async function followJobs() {
  while (document.querySelector("#jobs .running")) {
    await new Promise((resolve) => setTimeout(resolve, 1000));
    await refresh("jobs", location.pathname);
  }
}
followJobs();
