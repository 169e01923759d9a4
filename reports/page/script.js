"use strict";
// Users' texts reach the page only as text nodes.

const OUTCOMES = ["skipped", "success", "failed", "error"];
const MEANINGS = ["wrong before the attack", "broken", "survived", "not counted as robust"];
const WORST_FIRST = [0, 1, 3, 2];
const UNSEEN = /(\p{Default_Ignorable_Code_Point}|\x08)/u;
// Honest emoji and Persian have joiners and selectors, which a mark would take apart.
const NEEDLESS = /((?![\u200c-\u200f\ufe0f\u{e0020}-\u{e007f}])\p{Default_Ignorable_Code_Point})/u;
const PAGE = 50;
const dialog = document.querySelector("dialog");
const [outcome, seed, count, list, more, title, figure] =
  ["outcome", "seed", "count", "examples", "more", "examples-title", "figure"].map(id => document.getElementById(id));
const parsed = new Map();
let board, cells, budget, mean, matching;

function element(tag, ...children) {
  const made = document.createElement(tag);
  made.append(...children);
  return made;
}

function sortBy(button) {
  const head = button.parentElement, body = head.closest("table").tBodies[0];
  const flipped = { ascending: "descending", descending: "ascending" }[head.ariaSort];
  for (const each of head.parentElement.children) each.ariaSort = null;
  head.ariaSort = flipped ?? button.dataset.first;
  const sign = head.ariaSort === "ascending" ? 1 : -1;
  const value = row => row.cells[head.cellIndex].dataset.value;
  const compare = head.classList.contains("name")
    ? (a, b) => a.localeCompare(b, "en", { numeric: true })
    : (a, b) => a - b;
  // A row without a figure goes last, either way.
  body.append(...[...body.rows].sort((a, b) =>
    (value(a) === "") - (value(b) === "") || sign * compare(value(a), value(b))));
}

function rankBy(select) {
  const section = select.closest("section");
  const template = section.querySelectorAll("template")[select.selectedIndex];
  section.querySelector(".ranked").replaceChildren(template.content.cloneNode(true));
  watchWidths(section);
}

const widths = new ResizeObserver(entries => {
  for (const { target } of entries) {
    if (target.isConnected) target.previousElementSibling.hidden = target.scrollWidth <= target.clientWidth;
    else widths.unobserve(target);  // another ranking has replaced it
  }
});

function watchWidths(within) {
  for (const each of within.querySelectorAll(".scroll")) widths.observe(each);
}

async function copy(button) {
  const config = button.closest("details").querySelector("pre"), status = button.nextElementSibling;
  try {
    await navigator.clipboard.writeText(config.textContent);
    status.textContent = "Copied.";
  } catch {  // a page on plain HTTP has no clipboard
    getSelection().selectAllChildren(config);
    status.textContent = "Selected. Copy it with the keyboard.";
  }
}

function openCell(button) {
  const section = button.closest("section");
  if (!parsed.has(section)) parsed.set(section, JSON.parse(section.querySelector("script").textContent));
  board = parsed.get(section);
  const [defender, attack, words, measure] = JSON.parse(button.dataset.cell);
  [budget, mean] = [words, button.textContent];
  cells = board.cells.filter(cell => cell.defender === defender &&
    (attack === "worst-case" ? board.worst : [attack]).includes(cell.attack));
  title.replaceChildren(element("bdi", defender), ": ", measure);
  seed.replaceChildren(...[...new Set(cells.map(cell => cell.seed))].map(each => new Option(each, each)));
  seed.parentElement.hidden = seed.length < 2;
  outcome.value = "";
  filter();
  dialog.showModal();
  dialog.scrollTop = 0;
  history.pushState("examples", "");  // so that Back closes it
}

// A success that changes more words than the figure allows counts as a failure.
function withinBudget(row) {
  if (!row || !budget || row[0] !== 1 || row[4] < budget) return row;
  return [2, ...row.slice(1, 5), "broken only by changing more words", 0, 0, 0, row[9]];
}

// For each example, the record that went worst. A failure counts only once every attack has run.
function examples() {
  const own = cells.filter(cell => String(cell.seed) === seed.value);
  return board.ids.flatMap((_, place) => {
    const found = own.map(cell => ({ cell, place, row: withinBudget(cell.rows[place]) }));
    if (found.some(each => !each.row)) return [];
    const badness = each => WORST_FIRST.indexOf(each.row[0]);
    const worst = found.reduce((a, b) => badness(b) < badness(a) ? b : a);
    return [{ ...worst, several: own.length > 1 }];
  });
}

function filter() {
  const all = examples(), chosen = outcome.value;
  const withOutcome = name => all.filter(each => OUTCOMES[each.row[0]] === name);
  outcome.replaceChildren(
    new Option(`all (${all.length})`, ""),
    ...OUTCOMES.map((name, n) => new Option(`${name}: ${MEANINGS[n]} (${withOutcome(name).length})`, name)));
  outcome.value = chosen;
  const survived = withOutcome("failed").length, size = board.ids.length;
  const ofSeed = all.length < size ? `${all.length} of ${size} examples are attacked so far`
    : `${survived} of ${size} examples survive (${(100 * survived / size).toFixed(1)}%)`;
  figure.textContent = `Seed ${seed.value}: ${ofSeed}.` +
    (seed.length > 1 ? ` The table's ${mean} is over ${seed.length} seeds.` : "");
  // The successes that are likeliest to keep their meaning come first.
  matching = (chosen ? withOutcome(chosen) : all).filter(each => each.row[9]).sort((a, b) => b.row[8] - a.row[8]);
  if (!board.whole) figure.append(" Only a few of the texts are published.");
  list.replaceChildren();
  showMore();
}

function showMore() {
  const items = matching.slice(list.children.length, list.children.length + PAGE).map(item);
  list.append(...items);
  count.textContent = `Showing ${list.children.length} of ${matching.length}`;
  more.hidden = list.children.length === matching.length;
  return items[0];
}

function item({ cell, place, row: [number, label, prediction, queries, , detail, similarity, stage, meaning], several }) {
  const facts = [`${OUTCOMES[number]}: ${MEANINGS[number]}`];
  const ofOneAttack = !several || number % 2 === 1;
  if (several && ofOneAttack) facts.push(board.titles[cell.attack]);
  const answers = [label, prediction].slice(0, number < 2 ? 2 : 1).map(each => cell.answers[each]);
  if (!board.marks) facts.push(answers.join(" read as "));
  if (number > 0 && ofOneAttack) facts.push(`${queries} queries`);
  if (stage) facts.push(stage);
  if (similarity) facts.push(`similarity ${similarity.toFixed(2)}`);
  if (meaning) facts.push(`meaning kept with a chance of ${Math.round(100 * meaning)}%`);
  if (typeof detail === "string" && ofOneAttack) facts.push(detail);
  const texts = board.texts[place].map((text, field) => {
    const edited = field === board.attacked && Array.isArray(detail);
    return Object.assign(element("p", ...(edited ? withEdits(text, detail) : revealed(text))), { dir: "auto" });
  });
  if (board.marks) texts.push(...answers.map((answer, n) => marked(["Gold", "Predicted"][n], answer, answers[1 - n])));
  return Object.assign(element("li", element("small", facts.join(" · ")), ...texts), { tabIndex: -1 });
}

// A sentence with its entities in brackets. Those that the other side lacks are marked.
function marked(title, sentence, other = sentence) {
  const parts = sentence.split(/(\[[^\s[\]]+ [^[\]]*\])/).flatMap((part, n) =>
    n % 2 === 0 ? revealed(part) : element(other.includes(part) ? "b" : "mark", ...revealed(part)));
  return element("p", element("small", `${title}: `), ...parts);
}

function withEdits(text, edits) {
  const characters = Array.from(text);  // the lengths are in code points
  const take = length => characters.splice(0, length).join("");
  const parts = edits.flatMap(([kept, old, added]) =>
    [...revealed(take(kept)), old ? element("del", take(old)) : "", added ? element("ins", ...revealed(added, UNSEEN)) : ""]);
  return [...parts, ...revealed(characters.join(""))];
}

// The text, with a mark for each invisible character. The style writes the mark, so a copy is true.
function revealed(text, unseen = NEEDLESS) {
  return text.split(unseen).map((part, n) => {
    if (n % 2 === 0) return part;
    const mark = Object.assign(element("span", part), { className: "unseen" });
    mark.dataset.code = `U+${part.codePointAt(0).toString(16).toUpperCase().padStart(4, "0")}`;
    return mark;
  });
}

document.addEventListener("click", event => {
  if (event.target.matches(".sort")) sortBy(event.target);
  if (event.target.matches(".open")) openCell(event.target);
  if (event.target.matches(".copy")) copy(event.target);
  if (event.target === more) showMore().focus();
});
document.addEventListener("change", event => event.target.matches(".measure") && rankBy(event.target));
// A browser leaves a half-hidden button where it is, under the names or past the edge.
document.addEventListener("keyup", ({ key, target }) =>
  key === "Tab" && target.matches(".scroll *") && target.scrollIntoView({ block: "nearest", inline: "nearest" }));
dialog.addEventListener("change", filter);
dialog.addEventListener("close", () => history.state === "examples" && history.back());
addEventListener("popstate", () => dialog.close());
watchWidths(document);
