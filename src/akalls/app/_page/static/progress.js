// Progress by class and by person, and the model's accuracy.

import { curveElement } from "./curve.js";
import { card, counted, element, isolated, muted, number, percent } from "./dom.js";
import { get } from "./server.js";

const OUTLOOK = new Map([
  [true, "More labels are still helping."],
  [false, "More labels have stopped helping much."],
  [null, "It is too early to tell whether more labels will help."],
]);

const figure = (value, caption) => element("div", {}, element("b", {}, value), element("small", {}, caption));

const cell = (...children) => element("td", {}, ...children);

const interval = (value, low, high) =>
  value === null ? cell("–") : cell(percent(value), element("small", {}, ` ${Math.round(100 * low)}–${percent(high)}`));

function bars(counts) {
  const most = Math.max(1, ...counts.map(([, count]) => count));
  const rows = counts.flatMap(([name, count]) => [
    isolated(name ?? "no name"),
    element("progress", { max: most, value: count, ariaHidden: "true" }),
    element("span", {}, number(count)),
  ]);
  return counts.length ? element("div", { className: "bars" }, rows) : muted("None yet.");
}

function classTable(classes) {
  const titles = ["Class", "Held out", "Recall", "Precision"].map((title) => element("th", {}, title));
  const rows = classes.map((own) =>
    element(
      "tr",
      {},
      cell(isolated(own.label)),
      cell(number(own.n_rows)),
      interval(own.recall, own.recall_low, own.recall_high),
      interval(own.precision, own.precision_low, own.precision_high),
    ),
  );
  return element("table", {}, element("tr", {}, titles), rows);
}

function accuracyElements(report, holdout, width) {
  if (report.accuracy === null) {
    const soon = "The learning curve appears after a few more answers.";
    return [muted(holdout ? soon : "To measure the model, hold some questions out, as with --holdout 0.15.")];
  }
  // The interval leads, since four right answers of four would read as a perfect model.
  const range = `${percent(report.low)} to ${percent(report.high)}`;
  return [
    element("p", {}, element("b", { className: "accuracy" }, range), " ", OUTLOOK.get(report.improving)),
    muted(
      `With ${percent(report.confidence)} confidence. It is right on ${percent(report.accuracy)} of `,
      `${counted(report.heldOut, "random question")}, which it never learns from.`,
    ),
    curveElement(report.curve, width),
    classTable(report.classes),
    muted("Recall is the share of a class that the model finds. Precision is how often it is right when it names the class."),
  ];
}

export async function showProgress(view) {
  const progress = await get("progress");
  const figures = element(
    "div",
    { className: "card figures" },
    figure(number(progress.labelled), "labelled"),
    figure(number(progress.dontKnow), "don’t know"),
    figure(number(progress.remaining), "left in the budget"),
    figure(number(progress.rows), "rows in all"),
  );
  const model = card("The model’s accuracy", muted("Measuring…"));
  const tallies = [card("Labels by class", bars(progress.byClass)), card("Answers by person", bars(progress.byAnnotator))];
  view.replaceChildren(figures, element("div", { className: "columns" }, model, element("div", {}, tallies)));

  const report = await get("accuracy");
  model.lastChild.replaceWith(...accuracyElements(report, progress.holdout, model.lastChild.clientWidth));
}
