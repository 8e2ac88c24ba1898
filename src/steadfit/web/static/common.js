// Everything from the table goes in as a text node, and never as markup.

export const $ = (id) => document.getElementById(id);
export const count = (number) => Math.round(number).toLocaleString("en");
export const percent = (share, digits = 1) => `${(100 * share).toFixed(digits)}%`;
export const UNSURE = "?";

export function make(tag, attributes, ...children) {
  const element = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") element.addEventListener(name, value);
    else element.setAttribute(name, value);
  }
  element.append(...children.filter((child) => child !== null && child !== undefined));
  return element;
}

export const text = (value) => make("bdi", {}, value);

export class Gone extends Error {}

const GONE =
  "The server has stopped. Every answer that this page took is saved. " +
  "To go on, run steadfit review again and open the address that it prints.";

export function complain(message) {
  if ($("problem").textContent !== (message ?? "")) $("problem").textContent = message ?? "";
  $("problem").hidden = !message;
}

export async function request(address, body) {
  const options = body && { method: "POST", headers: { "Content-Type": "application/json" }, body: JSON.stringify(body) };
  const response = await fetch(address, options).catch(() => null);
  if (!response || response.status === 403) throw new Gone(GONE);
  if (!response.ok) throw new Error((await response.json().catch(() => ({}))).error ?? "The server could not do that.");
  return response;
}

export const ask = async (address, body) => (await request(address, body)).json();
