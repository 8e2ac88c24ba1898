// The buttons of the classes or the tags: a key for each of a few, and a search among many.

import { $, make, text } from "./common.js";

const DIGITS = "1234567890";
const MOST_SHOWN = 200;
let classes = [];
let matches = [];
let active = -1;
let choose = () => {};
let ticked = null; // the tags that a row has so far

export const tags = () => [...ticked];

export const searches = () => classes.length > DIGITS.length;

function keyOf(label) {
  // Classes that are digits keep their own.
  return classes.every((each) => /^\d$/.test(each)) ? label : DIGITS[classes.indexOf(label)];
}

export const classFor = (key) => (searches() ? undefined : classes.find((label) => keyOf(label) === key));
export const found = () => matches[active];

function button(label, place) {
  const click = () => choose(label);
  const pressed = ticked ? { "aria-pressed": ticked.has(label) } : {};
  if (!searches()) {
    return make("button", { click, ...pressed, "aria-keyshortcuts": keyOf(label) }, make("kbd", { "aria-hidden": true }, keyOf(label)), text(label));
  }
  const state = { class: place === active ? "active" : "", "aria-selected": place === active, ...(ticked && { "aria-checked": ticked.has(label) }) };
  return make("button", { click, role: "option", id: `class-${place}`, tabindex: -1, ...state }, text(label));
}

function draw() {
  $("classes").role = searches() ? "listbox" : "group";
  $("classes").replaceChildren(...matches.slice(0, MOST_SHOWN).map(button));
  $("search").hidden = !searches();
  $("search").setAttribute("aria-activedescendant", active < 0 ? "" : `class-${active}`);
  $(`class-${active}`)?.scrollIntoView({ block: "nearest" });
}

function filter() {
  const typed = $("search").value.trim().toLowerCase();
  const rank = (label) => (label.toLowerCase() === typed ? 0 : !typed && ticked?.has(label) ? 0 : label.toLowerCase().startsWith(typed) ? 1 : 2);
  matches = classes.filter((label) => label.toLowerCase().includes(typed)).sort((one, other) => rank(one) - rank(other));
  active = typed && matches.length ? 0 : -1;
  draw();
}

export function move(by) {
  active = Math.max(0, Math.min(active + by, matches.length - 1, MOST_SHOWN - 1));
  draw();
}

export function clearSearch() {
  if (!$("search").value && active < 0) return;
  $("search").value = "";
  filter();
}

export function tick(labels) {
  ticked = new Set(labels);
  $("search").value = "";
  filter();
}

export const toggle = (label) => tick(ticked.has(label) ? tags().filter((own) => own !== label) : [...ticked, label]);

export function offerClasses(names, callback) {
  [classes, choose] = [names, callback];
  filter();
}

$("search").addEventListener("input", filter);
