import { $, complain, count, make, percent, request } from "./common.js";

const MEASURES = { classification: "accuracy", regression: "R²", multilabel: "F1" };
const NAMES = { corrected: "Corrected table", model: "Model", report: "Report" };

function figure(name, value, note = "") {
  return make("div", {}, make("dt", {}, name), make("dd", {}, make("b", {}, value), " ", make("small", {}, note)));
}

function estimate(name, share, format) {
  if (!share) return figure(name, "–", "not known yet");
  return figure(name, format(share.value), `${format(share.low)} to ${format(share.high)}`);
}

async function download(name, button) {
  const label = button.textContent;
  if (button.ariaBusy === "true") return;
  Object.assign(button, { ariaBusy: "true", textContent: "Preparing…" });
  try {
    const address = URL.createObjectURL(await (await request(`download/${name}`)).blob());
    make("a", { href: address, download: name }).click();
    setTimeout(() => URL.revokeObjectURL(address), 60_000);
  } catch (error) {
    complain(error.message);
  }
  Object.assign(button, { ariaBusy: "false", textContent: label });
}

export function showProgress(state) {
  const rows = (share) => count(share * state.rows);
  document.title = `Review ${state.title}`;
  $("title").textContent = state.title;
  $("learning").hidden = !state.learning;
  $("figures").replaceChildren(
    figure("Answered", count(state.answers), `of ${count(state.rows)}${state.unsure ? `, and ${count(state.unsure)} unsure` : ""}`),
    figure("Labels fixed", count(state.fixed)),
    estimate("Still wrong after correction", state.remaining, rows),
    estimate(`The model's ${MEASURES[state.task]}`, state.accuracy, (share) => percent(share, 0)),
  );
  $("advice").textContent = state.failure
    ? `The model could not be fitted, but your answers are saved. ${state.failure}`
    : state.remaining
      ? `${state.recommendation} Ranges are 90% intervals.`
      : "Some rows are drawn at random. Their answers will show how many labels are wrong.";
  if (!$("downloads").children.length) {
    const button = (name) => make("button", { click: (event) => download(name, event.target) }, NAMES[name.split(".")[0]]);
    $("downloads").append(...state.downloads.map(button));
  }
}
