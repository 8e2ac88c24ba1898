import { classFor, clearSearch, found, move, offerClasses, searches, tags, tick, toggle } from "./classes.js";
import { $, Gone, UNSURE, ask, complain, count, make, text } from "./common.js";
import { showProgress } from "./progress.js";
import { offerFilters, onOpen, showTable } from "./table.js";

const POLL_MILLISECONDS = 1500;
const SPOKEN_CHARACTERS = 600;
const QUESTIONS = { classification: "Which is right?", regression: "What is right?", multilabel: "Which tags apply?" };
// Each tab undoes its own answers, also after a reload.
const done = JSON.parse(sessionStorage.getItem(location.pathname) ?? "[]");
let card = null;
let task = "classification";
let offered = "";
let isBusy = false;
let hasFailed = false;
let isFromTable = false;

const named = (label) => (label === UNSURE ? "unsure" : label);

function showState(state) {
  showProgress(state);
  if (offered === (offered = JSON.stringify(state.classes))) return;
  task = state.task;
  $("typing").hidden = task !== "regression";
  $("add").hidden = task === "regression";
  $("keep").hidden = task !== "multilabel";
  if (task === "multilabel") {
    $("kind").textContent = "New tag";
    $("naming-title").textContent = "A new tag for this row";
    $("search").placeholder = "Type to find a tag, then Enter to add or remove it";
  }
  offerClasses(state.classes, choose);
  offerFilters(state.classes, state.sources);
}

function showCard({ state, card: next, preload = [] }) {
  showState(state);
  card = next;
  const { images = [], texts = [], cells = [], sources = [] } = card ?? {};
  $("where").replaceChildren(card ? `Row ${count(card.row + 1)}` : "No row is left to check.", ...(card?.id ? [" · ", text(card.id)] : []));
  $("images").replaceChildren(...images.map(({ name, address }) => make("img", { src: address, alt: `The image ${name}` })));
  $("texts").replaceChildren(...texts.flatMap(([name, value]) => [make("h3", {}, text(name)), make("p", { dir: "auto" }, value)]));
  $("cells").replaceChildren(...cells.map(([name, value]) => make("div", {}, make("dt", {}, text(name)), make("dd", {}, text(value || "–")))));
  $("sources").replaceChildren(...sources.map(([source, label]) => make("li", {}, text(source), ": ", make("b", {}, text(label)))));
  const isGiven = typeof card?.given === "string";
  const given = isGiven ? [sources.length ? "The vote is " : "Labelled ", make("b", {}, text(card.given)), ". "] : ["No label yet. "];
  const earlier = typeof card?.answer === "string" ? ["You answered ", make("b", {}, text(named(card.answer))), ". "] : [];
  const keeps = isGiven && task !== "multilabel" ? [" ", make("kbd", {}, "Enter"), " keeps it."] : [];
  $("given").replaceChildren(...given, ...earlier, QUESTIONS[task], ...keeps);
  $("number").value = "";
  if (task === "multilabel") tick(card?.tags ?? []);
  $("question").hidden = !card;
  $("unsure").disabled = $("add").disabled = $("keep").disabled = !card;
  $("undo").disabled = !done.length;
  $("card").scrollTop = 0;
  clearSearch();
  for (const address of preload) new Image().src = address;
  const content = [...texts.map(([, value]) => value), ...cells.map((cell) => cell.join(" "))].join(". ");
  $("spoken").textContent = [$("saved").textContent, $("where").textContent, content.slice(0, SPOKEN_CHARACTERS), card && $("given").textContent].join(". ");
  focusReview();
}

const field = () => (task === "regression" ? $("number") : searches() ? $("search") : null);

function focusReview() {
  if (!$("review").hidden && !$("naming").open) (card && field() ? field() : $("card")).focus({ preventScroll: true });
}

// A key that is pressed while an answer is on its way is dropped: it would land on a row that nobody has seen.
async function once(work, onError = (error) => complain(error.message)) {
  if (isBusy) return;
  isBusy = true;
  try {
    await work();
    complain(null);
  } catch (error) {
    hasFailed = error instanceof Gone;
    onError(error);
  }
  isBusy = false;
}

function remember(change) {
  change();
  sessionStorage.setItem(location.pathname, JSON.stringify(done.slice(-1000)));
}

async function save(label, more = {}) {
  const { row, answer: before } = card;
  const next = await ask("answer", { row, label, ...more });
  remember(() => done.push({ row, before }));
  $("saved").textContent = `Saved row ${count(row + 1)} as ${named(next.saved)}`;
  $("naming").close();
  showCard(next);
  if (isFromTable) await switchTo("table", row);
}

function answer(label) {
  if (card) once(() => save(label, { typed: task !== "classification" && label !== UNSURE }), (error) => complain(`That answer was not saved. ${error.message}`));
}

function choose(label) {
  if (task !== "multilabel") return answer(label);
  toggle(label);
  focusReview();
}

const keepTags = () => answer(JSON.stringify(tags()));

function keepNumber(event) {
  event?.preventDefault();
  const label = $("number").value.trim() || card?.given;
  if (label) answer(label);
}

function undo() {
  if (!done.length) return;
  once(async () => {
    const { row, before } = done.at(-1);
    await ask("answer", { row, label: before, typed: before !== null && before !== UNSURE, insist: true });
    remember(() => done.pop());
    $("saved").textContent = `Took back the answer for row ${count(row + 1)}`;
    showCard(await ask(`row/${row}`));
  });
}

function askForName() {
  if (!card) return;
  $("name").value = $("search").value;
  forgetTypo();
  $("naming").showModal();
}

function forgetTypo() {
  $("typo").textContent = "";
  $("create").textContent = "Add";
}

function create() {
  const typed = $("name").value.trim();
  if (!typed) return;
  once(() => save(task === "multilabel" ? JSON.stringify([...tags(), typed]) : typed, { typed: true, insist: Boolean($("typo").textContent) }), (error) => {
    $("typo").textContent = error.message;
    if (!error.message.includes("must be")) $("create").textContent = "Add it anyway";
  });
}

async function switchTo(view, row) {
  isFromTable = false;
  for (const name of ["review", "table"]) {
    $(name).hidden = name !== view;
    $(`to-${name}`).ariaCurrent = name === view ? "page" : null;
  }
  if (view === "review") return focusReview();
  await showTable();
  (document.querySelector(`[data-row="${row}"]`) ?? document.querySelector("#filters select")).focus();
}

function actionFor(event) {
  const { key, target } = event;
  const isTyping = target === field() && target.value !== "";
  if (event.ctrlKey || event.metaKey) return key === "z" && !isTyping && !$("review").hidden ? undo : null;
  if (key === "=" && !isTyping) return () => switchTo($("review").hidden ? "review" : "table");
  if ($("review").hidden) return null;
  if (key === "Escape") return isFromTable && !isTyping ? () => switchTo("table", card.row) : clearSearch;
  if (target === $("search") && ["ArrowDown", "ArrowUp"].includes(key)) return () => move(key === "ArrowDown" ? 1 : -1);
  if (key === "Enter" && target.tagName !== "BUTTON") {
    if (task === "regression") return () => keepNumber();
    if (task === "multilabel" && !isTyping && !found()) return keepTags;
    const label = found() ?? (isTyping ? null : card?.given);
    return typeof label === "string" ? () => choose(label) : isTyping ? askForName : null;
  }
  if (isTyping) return null;
  const letters = field() ? {} : { u: () => answer(UNSURE), n: askForName, z: undo };
  const actions = { ...letters, "?": () => answer(UNSURE), "+": task === "regression" ? null : askForName, Backspace: undo };
  return actions[key] ?? (classFor(key) === undefined ? null : () => choose(classFor(key)));
}

document.addEventListener("keydown", (event) => {
  const action = $("naming").open ? event.key === "Enter" && event.target === $("name") && create : actionFor(event);
  if (!action || event.altKey || event.isComposing) return;
  event.preventDefault();
  if (!event.repeat || event.key.startsWith("Arrow")) action();
});

const clicks = {
  unsure: () => answer(UNSURE),
  add: askForName,
  keep: keepTags,
  undo,
  create,
  cancel: () => $("naming").close(),
  "to-review": () => switchTo("review"),
  "to-table": () => switchTo("table"),
};
for (const [id, action] of Object.entries(clicks)) $(id).addEventListener("click", action);
$("typing").addEventListener("submit", keepNumber);
$("name").addEventListener("input", forgetTypo);
$("naming").addEventListener("close", focusReview);
onOpen((row) =>
  once(async () => {
    showCard(await ask(`row/${row}`));
    await switchTo("review");
    isFromTable = true;
  }),
);

async function poll() {
  try {
    if (offered) showState(await ask("state"));
    else showCard(await ask("next"));
    if (hasFailed) complain(null);
    hasFailed = false;
  } catch (error) {
    if (!hasFailed) complain(error.message);
    hasFailed = true;
  }
  setTimeout(poll, POLL_MILLISECONDS);
}

poll();
