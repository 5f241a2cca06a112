const root = document.documentElement;
const offset = (span) => Number(span.id.split("-")[1]);
const spansOf = (source) => [...source.querySelectorAll(".text span")];
const links = [...document.querySelectorAll("a.cite")];
let settling = 0; // the frame that a reveal in progress waits for

/** Bring the first of some spans of a source into view, and highlight them all. */
function reveal(spans, style = "current") {
  const [first] = spans;
  const text = first.closest(".text");
  text.closest("details").open = true;
  for (const old of document.querySelectorAll(".current, .here")) old.classList.remove("current", "here");
  for (const label of document.querySelectorAll(".walk output")) label.value = "";
  for (const span of spans) span.classList.add(style);
  first.tabIndex = -1;
  first.focus({ preventScroll: true });
  const top = () => first.getBoundingClientRect().top;
  // Blocks have their true height only once they are near the view, so the position settles over a few frames.
  const settle = (frames) => {
    text.scrollTop += top() - text.getBoundingClientRect().top - text.clientHeight / 4;
    if (frames) settling = requestAnimationFrame(() => settle(frames - 1));
    else if (top() < 0 || top() > innerHeight * 0.6) text.scrollIntoView({ block: "nearest" });
  };
  cancelAnimationFrame(settling);
  settle(3);
}

let origin = null; // the link that Escape and Back return to

function follow(link) {
  origin = link;
  const ranges = link.dataset.spans.split(" ").map((range) => range.split("-").map(Number));
  const source = document.getElementById(link.hash.slice(1)).closest(".source");
  reveal(spansOf(source).filter((span) => ranges.some(([start, end]) => start <= offset(span) && offset(span) < end)));
}

/** A source's spans in runs that have one mark. White space between two kept sentences is no run of its own. */
function stretchesOf(source) {
  const stretches = [];
  for (const span of spansOf(source).filter((each) => each.textContent.trim())) {
    if (stretches.at(-1)?.[0].classList[0] === span.classList[0]) stretches.at(-1).push(span);
    else stretches.push([span]);
  }
  return stretches;
}

function walk(source, by) {
  const stretches = stretchesOf(source);
  const from = stretches.findIndex((spans) => spans.some((span) => span.matches(".current, .here")));
  const to = ((from < 0 && by < 0 ? 0 : from) + by + stretches.length) % stretches.length;
  reveal(stretches[to], "here");
  source.querySelector("output").value = `${to + 1} of ${stretches.length}: ${stretches[to][0].classList[0]}`;
}

document.addEventListener("click", (event) => {
  const link = event.target.closest("a.cite");
  const map = event.target.closest(".map");
  const button = event.target.closest(".walk button");
  const source = event.target.closest(".source");
  if (link) {
    event.preventDefault();
    history.pushState({ link: links.indexOf(link) }, "");
    follow(link);
  } else if (map) {
    event.preventDefault();
    const box = map.getBoundingClientRect();
    const at = Math.max((event.clientX - box.left) / box.width, 0) * map.dataset.length;
    reveal([spansOf(source).findLast((span) => offset(span) <= at)], "here");
  } else if (button) {
    walk(source, Number(button.dataset.by));
    button.focus({ preventScroll: true });
  }
});

function comeBack() {
  cancelAnimationFrame(settling);
  origin?.focus();
}

addEventListener("popstate", (event) => (event.state ? follow(links[event.state.link]) : comeBack()));

document.addEventListener("keydown", (event) => {
  if (event.key === "Escape") comeBack();
});

document.getElementById("theme").addEventListener("click", () => {
  const isDark = root.dataset.theme ? root.dataset.theme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  root.dataset.theme = isDark ? "light" : "dark";
});
