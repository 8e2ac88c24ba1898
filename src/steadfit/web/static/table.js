import { $, UNSURE, ask, complain, count, make, percent, text } from "./common.js";

const field = (name) => $("filters").querySelector(`[name=${name}]`);
let start = 0;
let step = 0;
let latest = 0;
let open = () => {};

export function offerFilters(classes, sources) {
  for (const [name, values] of [["given", classes], ["best", classes], ["source", sources]]) {
    const chosen = field(name).value;
    field(name).replaceChildren(new Option("Any", ""), ...values.map((value) => new Option(value, value)));
    field(name).value = values.includes(chosen) ? chosen : "";
  }
  for (const label of document.querySelectorAll(".of-classes")) label.hidden = !classes.length;
  for (const label of document.querySelectorAll(".of-sources")) label.hidden = !sources.length;
}

function line(row) {
  const number = count(row.row + 1);
  const button = make("button", { click: () => open(row.row), "aria-label": `Answer row ${number}`, "data-row": row.row }, number);
  const image = row.image && make("img", { src: row.image, alt: "", loading: "lazy" });
  const chance = typeof row.chance_wrong === "number" ? percent(row.chance_wrong, 0) : "";
  const labels = [row.given, row.best, chance, row.answer === UNSURE ? "unsure" : row.answer];
  return make("tr", {}, make("td", {}, button), make("td", { dir: "auto" }, image, row.preview), ...labels.map((label) => make("td", {}, text(label ?? ""))));
}

export async function showTable() {
  const query = new URLSearchParams({ start });
  for (const name of ["show", "given", "best", "source"]) if (field(name).value) query.set(name, field(name).value);
  if (field("differs").checked) query.set("differs", "");
  const turn = ++latest;
  const page = await ask(`rows?${query}`).catch((error) => complain(error.message));
  if (!page || turn !== latest) return;
  step = page.step;
  $("rows").replaceChildren(...page.rows.map(line));
  $("count").textContent = page.rows.length ? `${count(start + 1)} to ${count(start + page.rows.length)} of ${count(page.total)}` : "No rows";
  $("earlier").disabled = !start;
  $("later").disabled = start + step >= page.total;
}

export function onOpen(callback) {
  open = callback;
}

function turnTo(first) {
  start = Math.max(first, 0);
  $("rows").closest(".scroll").scrollTop = 0;
  showTable();
}

$("filters").addEventListener("change", () => turnTo(0));
$("earlier").addEventListener("click", () => turnTo(start - step));
$("later").addEventListener("click", () => turnTo(start + step));
