const root = document.documentElement;
const offset = (piece) => Number(piece.id.split("-")[1]);

/** Bring a piece of a source into view, and outline it with those that follow it up to `end`. */
function reveal(piece, end = offset(piece) + 1) {
  const sheet = piece.closest(".sheet");
  sheet.closest("details").open = true;
  for (const old of document.querySelectorAll(".current")) old.classList.remove("current");
  for (const other of sheet.querySelectorAll("span")) {
    if (offset(other) >= offset(piece) && offset(other) < end) other.classList.add("current");
  }
  piece.tabIndex = -1;
  piece.focus({ preventScroll: true });
  const top = () => piece.getBoundingClientRect().top;
  // Blocks have their true height only once they are near the view, so the position settles over a few frames.
  const settle = (frames) => {
    sheet.scrollTop += top() - sheet.getBoundingClientRect().top - sheet.clientHeight / 4;
    if (frames) requestAnimationFrame(() => settle(frames - 1));
    else if (top() < 0 || top() > innerHeight * 0.8) sheet.scrollIntoView({ block: "nearest" });
  };
  settle(3);
}

let origin = null; // the citation that Escape goes back to

document.addEventListener("click", (event) => {
  const link = event.target.closest("a.cite");
  const map = event.target.closest(".map");
  const button = event.target.closest(".walk button");
  const pieces = () => [...event.target.closest(".source").querySelectorAll(".sheet span")];
  if (link) {
    event.preventDefault();
    origin = link;
    reveal(document.getElementById(link.hash.slice(1)), Number(link.dataset.end));
  } else if (map) {
    event.preventDefault();
    const box = map.getBoundingClientRect();
    const at = Math.max((event.clientX - box.left) / box.width, 0) * map.dataset.length;
    reveal(pieces().findLast((piece) => offset(piece) <= at), 0);
  } else if (button) {
    const order = button.dataset.by > 0 ? pieces() : pieces().reverse();
    const from = order.findLastIndex((piece) => piece.matches(".current")) + 1;
    const next = [...order.slice(from), ...order].find((piece) => !piece.matches(".unread"));
    if (next) reveal(next);
    button.focus({ preventScroll: true });
  }
});

document.addEventListener("keydown", (event) => {
  if (event.key === "Escape") origin?.focus();
});

document.getElementById("theme").addEventListener("click", () => {
  const isDark = root.dataset.theme ? root.dataset.theme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  root.dataset.theme = isDark ? "light" : "dark";
});
