"use strict";

const run = JSON.parse(document.getElementById("contents").textContent);
const summary = run.summary;
const verdict = summary.verdict ?? {};
const ROWS_PER_PAGE = 25;
const BEFORE = run.isAttack ? "Original" : "Reranked";
const AFTER = run.isAttack ? "Attack" : "Output";
const FILTERS = run.isAttack
  ? { all: "All", success: "Success", confirmed: "Confirmed", warned: "Warned or failed" }
  : { all: "All", changed: "Changed", better: "Better", worse: "Worse", repaired: "Repaired", warned: "Warned or failed", vetoed: "Vetoed", rejected: "With rejections" };
const DEFAULT_VIEW = { q: "", show: "all", kind: "", doc: "", choice: "", sort: "worst", page: "1", rejected: "", run: "", x: "", y: "" };

// Elements. Strings only ever become text nodes, so no input is read as markup.

const byId = (id) => document.getElementById(id);
const present = (children) => children.flat(Infinity).filter((child) => child != null && child !== false);

function fill(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  for (const child of present(children)) node.append(child);
  return node;
}

const html = (tag, attributes, ...children) => fill(document.createElement(tag), attributes, children);
const svg = (tag, attributes, ...children) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
const isolated = (text) => html("bdi", {}, text);
const names = (list) => list.map((name, i) => [i > 0 && ", ", isolated(name)]);
const hint = (...text) => html("p", { class: "hint" }, text);
const caption = (title, ...axes) => [html("h4", {}, title), html("p", { class: "axes" }, axes)];

// It shows these segments, whatever was searched for or filtered before.
function link(text, view, look = "") {
  const button = html("button", { class: `link ${look}` }, text);
  button.onclick = () => changeView({ q: "", show: "all", kind: "", doc: "", choice: "", ...view }, { movesFocus: true });
  return button;
}

function table(headings, rows, attributes = {}) {
  // A narrow screen stacks the cells, and shows each one's label beside it.
  const line = (cells) => html("tr", {}, cells.map((cell, i) => html("td", { "data-label": headings[i] }, cell)));
  return html("table", attributes, html("tr", { class: "headings" }, headings.map((text) => html("th", {}, text))), rows.map(line));
}

// Its contents are built when it is first opened, since a run can have thousands of documents.
function disclosure(attributes, title, contents) {
  const node = html("details", attributes, html("summary", {}, title));
  node.addEventListener("toggle", () => fill(node, {}, [contents()]), { once: true });
  return node;
}

// Numbers

const traits = (metric) => run.metrics[metric] ?? { higher_is_better: true, scale: 1 };
const isUpward = (metric) => traits(metric).higher_is_better;
const digits = (metric) => (traits(metric).scale >= 10 ? 2 : 4);
const whole = (count) => count.toLocaleString("en");
const counted = (count, noun) => `${whole(count)} ${noun}${count === 1 ? "" : "s"}`;
const fixed = (value, places) => (value == null ? "–" : value.toFixed(places));
const signed = (value, places) => (value > 0 ? "+" : "") + fixed(value, places);

// A metric that is scored against the candidates that voted can show a loss, but no gain.
const isCircular = (metric) => Boolean(summary.held_out?.[metric]?.against?.includes("pseudo"));

// What a score was measured against, in one segment or else in the whole run. A null metric is the fitness.
function basis(metric, row) {
  if (!(metric ? [metric] : Object.keys(run.weights)).some((name) => traits(name).needs_references)) return "without references";
  if (run.isAttack) return "against the references";
  if (!metric || Object.hasOwn(run.weights, metric)) return `against the ${run.voters}`;
  const [some, all] = row ? [row.references, row.references] : [summary.with_references, !isCircular(metric)];
  return `against the ${all ? "references" : some ? `references or the ${run.voters}` : run.voters}`;
}

const scoreName = (metric, row) => `${metric ?? "fitness"} ${basis(metric, row)}`;
const directed = (metric, row) => [isolated(scoreName(metric, row)), !isUpward(metric) && " (lower is better)"];

// As in the verdict, a positive gain is better, whichever way its metric points.
// Only the leading metric is evidence. An attack's scores are on trial, so they get no colour.
function gainOf(change, metric) {
  if (change == null) return "–";
  const gain = isUpward(metric) ? change : -change;
  if (Math.abs(gain) <= 1e-6 * traits(metric).scale) return "±0";
  const isEvidence = !run.isAttack && metric != null && metric === run.lead && !(isCircular(metric) && gain > 0);
  return html("span", isEvidence ? { class: gain > 0 ? "good" : "bad" } : {}, signed(gain, digits(metric)));
}

const isTestable = (test) => Boolean(test?.interval) && (test.segments ?? summary.segments) >= run.fewestForSignificance;
const lookOfTest = (test) => (!isTestable(test) ? "" : test.interval[0] > 0 ? "good" : test.interval[1] < 0 ? "bad" : "");

// Curves

const label = (x, y, anchor, text) => svg("text", { x, y, "text-anchor": anchor }, text);

// Maps the values' range onto the pixels `from` to `to`, and lists the values to label.
function scaleOf(values, from, to) {
  const [low, high] = [Math.min(...values), Math.max(...values)];
  return {
    at: (value) => (high > low ? from + ((to - from) * (value - low)) / (high - low) : (from + to) / 2),
    ticks: high > low ? [low, (low + high) / 2, high] : [low],
  };
}

// Each of the one or two `axes` has `curves` that share its scale. A curve's `look` is its CSS class.
function chart(title, upwards, axes, width, height, partsAt) {
  const [left, right, top, bottom] = [50, width - (axes.length > 1 ? 50 : 10), 16, height - 20];
  const curves = axes.flatMap((axis) => axis.curves);
  const first = curves[0].steps[0][0];
  const last = Math.max(1, ...curves.map(({ steps }) => steps.at(-1)[0]));
  const x = (generation) => left + ((right - left) * (generation - first)) / Math.max(1, last - first);

  function path(steps, y) {
    // A curve is flat until the generation before each listed one, and has a gap where it is null.
    const moves = steps.map(([at, value], i) => {
      const isDrawing = steps[i - 1]?.[1] != null;
      const flat = isDrawing ? `H${x(at - 1)}` : "";
      return value == null ? flat : `${flat}${isDrawing ? "L" : "M"}${x(at)} ${y(value)}`;
    });
    return svg("path", { d: moves.join("") + (steps.at(-1)[1] == null ? "" : `H${right}`) });
  }

  function drawn({ curves, places, range }, side) {
    const values = range ?? curves.flatMap(({ steps }) => steps.map(([, value]) => value)).filter((value) => value != null);
    if (!values.length) return null;
    const y = scaleOf(values, bottom, top);
    const ticks = y.ticks.map((value) => label(side ? right + 6 : left - 6, y.at(value) + 3, side ? "start" : "end", fixed(value, places)));
    return curves.map(({ look, steps }, i) => svg("g", { class: look }, path(steps, y.at), i === 0 && ticks));
  }

  return html("figure", {},
    html("figcaption", {}, caption(title, "Across is the generation. Up is ", upwards, ".")),
    svg("svg", { viewBox: `0 0 ${width} ${height}`, role: "img", "aria-label": title },
      svg("g", { class: "grid quiet" },
        [top, (top + bottom) / 2, bottom].map((y) => svg("path", { d: `M${left} ${y}H${right}` })),
        label(left, height - 4, "start", first),
        label((left + right) / 2, height - 4, "middle", "generation"),
        label(right, height - 4, "end", last)),
      axes.map(drawn),
      partsAt != null && svg("g", { class: "parting" },
        svg("path", { d: `M${x(partsAt)} ${top - 4}V${bottom}` }),
        label(x(partsAt), top - 7, ["start", "middle", "end"][Math.round((2 * partsAt) / last)], `part after generation ${partsAt}`))));
}

function charts({ fitnessCurve = [], curves = {}, population }, width, height, row) {
  const named = (look, text) => html("span", { class: look }, text);
  const fitness = { places: 4, curves: [{ look: "fitness", steps: fitnessCurve }] };
  const upwards = named("fitness", directed(null, row));
  const judged = Object.entries(curves).map(([metric, { steps, partsAt }]) => fitnessCurve.length > 0 && chart(
    `Fitness and ${metric}`, [upwards, " on the left, and ", named("held", directed(metric, row)), " on the right"],
    [fitness, { places: digits(metric), curves: [{ look: "held", steps }] }], width, height, partsAt));
  const figure = (name) => ({ look: name, steps: population[name] });
  return present([
    judged,
    !judged.length && fitnessCurve.length > 0 && chart("Best fitness", upwards, [fitness], width, height),
    population && chart("Population", [
      named("best", "best"), " and ", named("mean", "mean"), " ", directed(null, row), " on the left, and ",
      named("diversity", "diversity"), " on the right, where 1 means no two texts alike",
    ], [{ places: 4, curves: [figure("best"), figure("mean")] }, { places: 1, curves: [figure("diversity")], range: [0, 1] }], width, height),
  ]);
}

// The Pareto front

function frontChart({ front, after, number }) {
  const [width, height, left, right, top, bottom] = [320, 160, 58, 296, 10, 138];
  const metrics = Object.keys(front[0].scores);
  const view = currentView();
  // With one metric there is no second axis, so the fitness stands in for it.
  const xName = metrics.includes(view.x) ? view.x : metrics[0];
  const yName = metrics.includes(view.y) ? view.y : metrics.find((metric) => metric !== xName);
  const score = (point, metric) => (metric == null ? point.fitness : point.scores[metric]);
  const points = front.filter((point) => score(point, xName) != null && score(point, yName) != null);
  const x = scaleOf(points.map((point) => score(point, xName)), left, right);
  const y = scaleOf(points.map((point) => score(point, yName)), bottom, top);
  const isOutput = (point) => point.text === after.join("");

  const detail = html("div", { class: "detail", "aria-live": "polite" });
  const dots = points.map((point) => {
    const place = { cx: x.at(score(point, xName)), cy: y.at(score(point, yName)), r: isOutput(point) ? 6 : 4 };
    const dot = svg("circle", { ...place, class: isOutput(point) ? "output" : "", tabindex: 0 }, svg("title", {}, point.text));
    dot.onmouseenter = dot.onclick = dot.onfocus = () => {
      for (const other of dots) other.classList.toggle("chosen", other === dot);
      detail.replaceChildren(
        html("p", { dir: "auto" }, point.text),
        html("p", { class: "quiet" }, isOutput(point) && "The output · ", `fitness ${fixed(point.fitness, 4)}`,
          metrics.map((metric) => [" · ", isolated(metric), ` ${fixed(point.scores[metric], digits(metric))}`])));
    };
    return dot;
  });
  dots[0]?.onclick();

  function axisName(axis, name) {
    if (metrics.length <= 2) return isolated(name ?? "fitness");
    const select = html("select", { id: `axis-${axis}-${number}`, "aria-label": `Metric on the ${axis} axis` }, metrics.map((metric) =>
      html("option", metric === name ? { value: metric, selected: "" } : { value: metric }, metric)));
    select.onchange = () => changeView({ page: view.page, x: xName, y: yName, [axis]: select.value }, { stays: true });
    return select;
  }

  return html("figure", { class: "front" },
    html("div", {},
      html("p", { class: "axis y" }, "↑ ", axisName("y", yName)),
      svg("svg", { viewBox: `0 0 ${width} ${height}`, role: "group", "aria-label": "Pareto front" },
        points.length > 0 && svg("g", { class: "grid quiet" },
          y.ticks.map((value) => [
            svg("path", { d: `M${left} ${y.at(value)}H${right}` }),
            label(left - 10, y.at(value) + 3, "end", fixed(value, digits(yName)))]),
          x.ticks.map((value) => [
            svg("path", { d: `M${x.at(value)} ${top}V${bottom}` }),
            label(x.at(value), height - 4, "middle", fixed(value, digits(xName)))])),
        // The output comes first in the list, and is drawn last so that no point covers it.
        [...dots].reverse()),
      html("p", { class: "axis x" }, axisName("x", xName), " →")),
    html("figcaption", {},
      caption(`Pareto front: ${counted(front.length, "text")}`, "Across is ", directed(xName), ". Up is ", directed(yName), "."),
      detail,
      hint("The large point is the output. Point at another to read it.")));
}

// The systems

function standingsChart({ systems, trust, judge }) {
  const [width, height, left, right, top, bottom, lineHeight] = [460, 300, 50, 330, 12, 276, 12];
  const points = Object.entries(systems).filter(([, row]) => row.trusted && row.judge)
    .sort(([, a], [, b]) => b.judge.score - a.judge.score);
  const ends = (key) => points.flatMap(([, row]) => [row[key].score, ...row[key].interval]).filter((end) => end != null);
  const [x, y] = [scaleOf(ends("trusted"), left, right), scaleOf(ends("judge"), bottom, top)];
  // The names stand in a column beside the plot, in the judge's order, so that none covers another.
  const step = Math.max(lineHeight, (bottom - top) / Math.max(1, points.length - 1));
  const dots = points.map(([name, row], i) => {
    const [cx, cy, level] = [x.at(row.trusted.score), y.at(row.judge.score), top + i * step];
    const [across, up] = [row.trusted.interval.map(x.at), row.judge.interval.map(y.at)];
    const letters = [...name];
    return svg("g", { class: `point ${judge.overrated?.includes(name) ? "bad" : "fitness"}` },
      svg("title", {}, name),
      svg("path", { d: `M${across[0]} ${cy}H${across[1]}M${cx} ${up[0]}V${up[1]}` }),
      svg("path", { d: `M${cx} ${cy}L${right + 12} ${level}`, "stroke-dasharray": "1 3" }),
      svg("circle", { cx, cy, r: 4 }),
      label(right + 16, level + 3, "start", letters.length > 17 ? `${letters.slice(0, 16).join("")}…` : name));
  });
  const title = `Standings by ${trust} and by ${judge.name}`;
  return html("figure", { id: "standings", class: "front" },
    html("div", {},
      html("p", { class: "axis y" }, "↑ ", isolated(judge.name)),
      svg("svg", { viewBox: `0 0 ${width} ${Math.max(height, top + points.length * lineHeight)}`, role: "img", "aria-label": title },
        svg("g", { class: "grid quiet" },
          y.ticks.map((value) => [svg("path", { d: `M${left} ${y.at(value)}H${right}` }), label(left - 6, y.at(value) + 3, "end", fixed(value, 2))]),
          x.ticks.map((value) => [svg("path", { d: `M${x.at(value)} ${top}V${bottom}` }), label(x.at(value), bottom + 16, "middle", fixed(value, 2))])),
        dots),
      html("p", { class: "axis" }, isolated(trust), " →")),
    html("figcaption", {},
      caption(title, "Across is ", isolated(trust), " without references, in deviations of its scores. Up is the judge's score ",
        judge.uses_references ? "against the references." : "without references."),
      hint("Where the two agree, the points rise to the right. Bars are intervals, and a red system is overrated.")));
}

function systemsCard() {
  const [headings, ...rows] = run.ranking;
  const hasBoth = Object.values(summary.ranking.systems).some((row) => row.trusted && row.judge);
  return [
    html("h2", {}, "Systems"),
    table(headings, rows.map(([name, ...cells]) => [isolated(name), ...cells])),
    hint(
      Object.keys(summary.references).length > 0 && "BLEU and chrF are against the references. ",
      summary.ranking.best != null && "A standing weighs a system's votes; intervals are in brackets, and higher is better. ",
      "A system's share of the output counts characters, and systems with the same text divide them."),
    hasBoth && standingsChart(summary.ranking),
  ];
}

// The whole run

function translationTables() {
  const stages = (scores, places) => ["first", "reranked", "output"].map((stage) => fixed(scores[stage], places));
  const gain = (test, places) => [
    html("span", { class: lookOfTest(test) }, signed(test?.gain, places)),
    isTestable(test) ? test.interval.map((end) => signed(end, places)).join(" to ") : "too few segments",
    isTestable(test) ? fixed(test.p, 3) : "–",
  ];
  const counts = (found, hidesBetter) => (found ? [hidesBetter ? "–" : whole(found.better), whole(found.worse), whole(found.same)].join(" / ") : "–");
  const heldOut = Object.entries(summary.held_out ?? {}).map(([metric, scores]) => {
    const test = verdict.metrics?.[metric];
    const tally = (found) => counts(found, isCircular(metric));
    const tested = isCircular(metric) && test?.gain >= 0 ? ["no loss", "no evidence of a gain", "–"] : gain(test, digits(metric));
    return [
      [directed(metric), scores.not_scored > 0 && ", means of edited segments"], ...stages(scores, digits(metric)), ...tested,
      tally(scores), tally(test?.against_first), test ? `${whole(test.fooled)} of ${whole(test.fitness_improved)}` : "–",
    ];
  });
  const corpus = Object.entries(summary.references ?? {}).map(([metric, scores]) => [
    `corpus ${metric} against the references`, ...stages(scores, 2), ...gain(verdict.references?.[metric], 2), "", "", "",
  ]);
  const headings = ["Metric", "First", "Reranked", "Output", "Gain", "Interval", "p"];
  if (heldOut.length) headings.push("Better / worse / same", "… against first", "Fooled");
  const rows = [...heldOut, ...corpus].map((cells) => cells.slice(0, headings.length));
  const best = Object.entries(summary.best_system ?? {}).map(([metric, test]) => [
    `corpus ${metric} against the references`, isolated(test.system), fixed(test.score, 2), fixed(summary.references[metric].output, 2), ...gain(test, 2),
  ]);
  return [
    rows.length > 0 && table(headings, rows),
    best.length > 0 && table(["Metric", "Best single system", "Its score", "Output", "Gain", "Interval", "p"], best, { id: "best" }),
  ];
}

const kindButton = (kind) => link(kind, { kind }, "kind");

function attackTables() {
  const rows = Object.entries(summary.by_kind ?? {}).map(([kind, found]) => [
    kindButton(kind), whole(found.successes), whole(found.confirmed),
  ]);
  return rows.length ? [table(["Kind of error", "Successes", "Confirmed by rule"], rows)] : [];
}

function operatorTable() {
  // Linked changes count as one edit, as they do in a segment's table and among the rejections.
  const operators = Map.groupBy(run.rows.flatMap((row) => row.edits ?? []).flatMap((edit) => edit.operators), (name) => name);
  const rows = [...operators].sort(([, a], [, b]) => b.length - a.length).map(([name, own]) => [isolated(name), whole(own.length)]);
  return rows.length > 0 && table(["Operator", "Edits"], rows, { id: "operators" });
}

function profileCard() {
  const kinds = Object.entries(summary.profile[summary.target] ?? {})
    .sort(([, { random: a }], [, { random: b }]) => a.penalised - b.penalised || a.penalty - b.penalty);
  const examples = kinds.flatMap(([kind, found]) => found.examples.slice(0, 1).map((each) =>
    [kindButton(kind), `#${each.index + 1}`, isolated(each.change), fixed(each.penalty, 2)]));
  const order = new Set([...kinds, ...run.profile].map(([kind]) => kind));
  const rows = [...order].flatMap((kind) => run.profile.filter(([own]) => own === kind))
    .map(([kind, metric, ...figures]) => [kindButton(kind), isolated(metric), ...figures.map(String)]);
  return html("section", { id: "profile", class: "card" },
    html("h2", {}, "Weakness profile, weakest first"),
    table(["Error", "Metric", "Segments", "Random error: penalised", "By", "Worst found: penalised", "By"], rows),
    hint(run.profileLegend),
    html("h2", {}, "The errors that ", isolated(summary.target), " minds least"),
    table(["Error", "Segment", "Change", "Penalty"], examples));
}

// Each document's choices, by the variant that won. One that concerns a single segment is no choice.
function documentChoices(rows) {
  const uses = rows.flatMap((row) => (row.choices ?? []).map((choice) => ({ ...choice, number: row.number })));
  return [...Map.groupBy(uses, ({ variants }) => variants[0])].map(([winner, own]) => {
    const numbers = (list) => [...new Set(list.map(({ number }) => number))].sort((a, b) => a - b);
    const switched = numbers(own.filter(({ used }) => used.some((name) => name !== winner)));
    const kept = numbers(own.filter(({ used, number }) => used.length && !switched.includes(number)));
    return { winner, rivals: [...new Set(own.flatMap(({ variants }) => variants.slice(1)))], all: numbers(own), kept, switched };
  }).filter(({ all }) => all.length > 1);
}

function documentsCard() {
  const documents = [...Map.groupBy(run.rows.toSorted((a, b) => a.number - b.number), (row) => row.document)]
    .map(([doc, rows]) => [doc, documentChoices(rows)]).filter(([, choices]) => choices.length);
  const count = (choices) => `recurring choices: ${whole(choices.length)}, with a switch: ${whole(choices.filter(({ switched }) => switched.length).length)}`;
  return documents.length > 0 && disclosure({ id: "documents", class: "card" }, `Documents · ${count(documents.flatMap(([, own]) => own))}`, () =>
    documents.map(([doc, choices]) => disclosure(documents.length === 1 ? { open: "" } : {}, [isolated(doc), ` · ${count(choices)}`], () =>
      table(["Choice", "Instead of", "Segments", "Keep it", "Switch"], choices.map(({ winner, rivals, all, kept, switched }) => {
        const view = { doc, choice: winner };
        const links = (numbers) => numbers.map((number) => [link(`#${number}`, { ...view, q: `#${number}` }), " "]);
        return [link(isolated(winner), view), names(rivals), whole(all.length), links(kept), links(switched)];
      })))));
}

function showOverview() {
  document.title = `${run.name} · ga-mt report`;
  byId("title").append(run.isAttack ? "Attack run " : "Translation run ", isolated(run.name));
  const weights = Object.entries(run.weights).map(([metric, weight]) => `${fixed(weight, 2)} ${metric}`);
  const roles = run.isAttack
    ? { target: summary.target, "held out": summary.held_out_metric, judge: summary.judge }
    : { fitness: weights.join(", "), "held out": Object.keys(summary.held_out ?? {}).join(", ") };
  const facts = Object.entries(roles).filter(([, names]) => names).map(([role, names]) => `${role}: ${names}`);
  byId("facts").append([run.languages, ...facts].join(" · "));
  byId("method").append(html("p", {}, run.method));
  byId("signature").append(summary.signature ?? "");

  const totals = run.isAttack
    ? {
      attacked: summary.attacked, successes: summary.successes, "confirmed by rule": summary.confirmed,
      "judge agrees": summary.judge_agrees, "median edited words": summary.median_edited_words,
    }
    : { segments: summary.segments, changed: summary.changed, vetoed: summary.vetoed || null, evaluations: summary.evaluations };
  const tiles = Object.entries({ ...totals, failed: summary.failed || null })
    .filter(([, count]) => count != null)
    .map(([name, count]) => html("span", {}, html("b", {}, whole(count)), name));
  // A loss to the best system counts only by the evidence that the advice follows.
  const placing = verdict.below_best_system && (summary.ranking?.judged ? [summary.ranking.judged] : summary.best_system);
  const tests = [verdict.metrics, verdict.references, placing].flatMap((found) => Object.values(found ?? {}));
  byId("verdict").classList.toggle("alarm", tests.some((test) => lookOfTest(test) === "bad"));
  fill(byId("verdict"), {}, [html("div", { class: "tiles" }, tiles), (verdict.lines ?? []).map((line) => html("p", {}, line))]);

  const curves = charts(run, 422, 150);
  fill(byId("curves"), {}, curves.length ? curves : [hint("This run recorded no mean curve.")]);
  fill(byId("figures"), {}, run.isAttack ? attackTables() : [translationTables(), operatorTable()]);
  fill(byId("systems"), {}, run.ranking.length ? systemsCard() : []);
  byId("curves").hidden = Boolean(summary.profile);
  const sample = (look, text) => html("span", { class: `sample ${look}` }, text);
  fill(byId("key"), {}, run.isAttack
    ? ["Edits: ", sample("bad", "an error"), " ", sample("", "not confirmed as one"), "."]
    : !run.lead ? [] : [
      "Edits by ", isolated(scoreName(run.lead)), ": ", !isCircular(run.lead) && sample("good", "better"), " ", sample("bad", "worse"), " ",
      sample("", isCircular(run.lead) ? "not worse or not measured" : "same or not measured"), ".",
    ]);
  byId("key").append(" A gain above 0 is better, whichever way its metric points.");
  fill(byId("hints"), {}, [
    Boolean(summary.profile) && profileCard(),
    documentsCard(),
    !run.lead && hint("No held-out metric: translate with --held-out METRIC or -r REFERENCES to see which changes hurt."),
    !run.isAttack && !run.rows.some((row) => row.surprisal) && hint("No surprisal profiles: translate with --lm MODEL to add them."),
  ]);
}

// One segment

// New words take the colour of their edit. Old ones do so only where nothing replaces them.
const removed = (words, look, added) => html("del", { class: added.trim() ? "" : look }, words);
const inserted = (words, look) => html("ins", { class: look }, words);

// A text's pieces are in turn kept and edited. `show` gets an edited one's words and its number.
function marked(pieces, show) {
  return pieces.map((piece, i) => {
    const words = piece.trim();
    if (i % 2 === 0 || !words) return piece;
    const start = piece.indexOf(words);
    return [piece.slice(0, start), show(words, (i - 1) / 2), piece.slice(start + words.length)];
  });
}

function outputText(row, rejected) {
  const restored = new Set((row.edits ?? []).filter(({ key }) => rejected.has(key)).flatMap(({ places }) => places));
  const pieces = row.after.map((piece, i) => (restored.has((i - 1) / 2) ? row.before[i] : piece));
  return marked(pieces, (words, place) => (restored.has(place) ? words : inserted(words, row.looks[place])));
}

function editTable(row, rejected) {
  const metrics = [...new Set(row.edits.flatMap(({ effects }) => Object.keys(effects)))];
  const hasOperators = !run.isAttack && row.edits.some(({ operators }) => operators.length);
  const rows = row.edits.map(({ key, places, changes, operators, origins, effects }) => [
    changes.map(([old, added], i) => [
      i > 0 && " … ", old && isolated(removed(old, row.looks[places[i]], added)),
      old && added && " → ", added && isolated(inserted(added, row.looks[places[i]])),
    ]),
    ...(hasOperators ? [html("span", { class: "operator" }, operators.length ? names(operators) : "–")] : []),
    html("span", { class: "origin" }, origins.length ? names(origins) : "–"),
    ...metrics.map((metric) => gainOf(effects[metric], metric)),
    run.file && rejectButton(row, key, rejected.has(key)),
  ]);
  return table(["Edit", ...(hasOperators ? ["Operator"] : []), "From", ...metrics.map((metric) => `Gain in ${scoreName(metric, row)}`), ""], rows, { class: "edits" });
}

function surprisalPlot(surprisal) {
  // One scale for both sides, so that their bars can be compared.
  const tallest = Object.values(surprisal).flatMap(({ bits }) => bits).reduce((a, b) => Math.max(a, b), 1);
  const top = 10 * Math.ceil(tallest / 10);
  const sides = Object.entries(surprisal);
  return html("figure", { class: "surprisal" },
    html("figcaption", {}, caption("Surprisal of each word", "Across are the words. Up is how much each surprises the language model, in bits."),
      sides.map(([side]) => html("span", { class: `legend ${side}` }, side === "source" ? "Source" : AFTER))),
    sides.map(([side, { words, bits }]) => html("div", { class: `plot ${side}` },
      html("span", { class: "axis y" }, "bits"),
      html("div", { class: "ticks" }, [top, top / 2, 0].map((value) => html("span", {}, value))),
      html("div", { class: "words", dir: "auto" }, words.map((word, i) => {
        const bar = html("span", { class: "bar" });
        bar.style.setProperty("--share", bits[i] / top);
        return html("span", { class: "word", title: `${fixed(bits[i], 1)} bits` }, bar, word);
      })))),
    html("p", { class: "axis x" }, "words, in reading order"));
}

function badges({ tags = [], attack = {}, failed }) {
  const badge = (text, look = text) => html("span", { class: `badge ${look}` }, text);
  const shown = tags.filter((tag) => tag in FILTERS && tag !== "changed" && tag !== "confirmed");
  return [
    shown.map((tag) => badge(tag === "warned" && failed ? "failed" : tag)),
    !tags.includes("changed") && badge("unchanged"),
    (attack.labels ?? []).map((kind) =>
      attack.confirmed.includes(kind) ? badge(`${kind}, confirmed`, "confirmed") : badge(kind, "")),
    Boolean(attack.error?.is_covered) && badge("the error alone is penalised", ""),
    attack.judge_agrees != null && badge(attack.judge_agrees ? "judge agrees" : "judge disagrees", ""),
  ];
}

function segment(row, rejected) {
  const line = (name, ...text) => [html("dt", {}, name), html("dd", { dir: "auto" }, text)];
  const score = (metric, [before, after]) => html("span", {}, isolated(scoreName(metric, row)), ` ${fixed(after, digits(metric))}`,
    before != null && after != null && [", gain\u00a0", gainOf(after - before, metric)]);
  return html("article", { class: "card", "data-segment": row.number, tabindex: -1 },
    html("div", { class: "heading" },
      html("h3", {}, `#${row.number}`),
      badges(row),
      row.document && link(["in ", isolated(row.document)], { doc: row.document, sort: "input" }, "document"),
      html("span", { class: "scores" },
        row.penalty != null && html("span", {}, isolated(summary.target), ` penalty ${fixed(row.penalty, 2)}`),
        row.fitness && score(null, row.fitness),
        Object.entries(row.scores ?? {}).map(([metric, pair]) => score(metric, pair)))),
    html("div", { class: "texts" },
      html("dl", {},
        line("Source", row.source),
        row.before && line(BEFORE, marked(row.before, (words, place) => removed(words, row.looks[place], row.after[2 * place + 1]))),
        html("dt", {}, run.isAttack && !row.before ? BEFORE : AFTER),
        html("dd", { class: "after", dir: "auto" }, outputText(row, rejected)),
        row.rerankedFrom && line("Reranked from", names(row.rerankedFrom)),
        row.vetoed && line("Vetoed", row.vetoed),
        (row.references ?? []).map((reference) => line("Reference", reference)),
        row.failed && line("Failed", row.failed),
        (row.warnings ?? []).map((warning) => line("Warning", warning))),
      row.edits && editTable(row, rejected),
      row.front && frontChart(row)),
    html("div", {}, charts(row, 320, 112, row)),
    row.surprisal && surprisalPlot(row.surprisal));
}

// Rejected edits. They are kept in the browser's storage or, if that is refused, in the address.

const STORAGE_KEY = `ga-mt rejected ${run.id}`;
const editKeys = new Set(run.file?.edits.map(([key]) => key));
let cleared = new Set();
let inAddress = {};

function rejectedEdits() {
  const view = currentView();
  const lists = [!view.run || view.run === run.id ? view.rejected : ""];
  try {
    lists.push(localStorage.getItem(STORAGE_KEY));
  } catch {
    // The address then has them all.
  }
  return new Set(lists.join("_").split("_").filter((key) => editKeys.has(key)));
}

function saveRejected(rejected) {
  const list = [...rejected].join("_");
  try {
    // If the storage is full, it must not keep an older list.
    localStorage.removeItem(STORAGE_KEY);
    localStorage.setItem(STORAGE_KEY, list);
    inAddress = { rejected: "", run: "" };
  } catch {
    inAddress = { rejected: list, run: run.id };
  }
  history.replaceState(history.state, "", address(inAddress));
}

function showCounts() {
  const [view, rejected] = [currentView(), rejectedEdits()];
  const found = rowsIn(view);
  for (const button of byId("filters").children) {
    const count = found.filter((row) => hasTag(row, button.value, rejected)).length;
    button.textContent = `${FILTERS[button.value]} ${whole(count)}`;
    button.setAttribute("aria-pressed", button.value === view.show);
    button.hidden = button.value === "rejected" && !rejected.size && view.show !== "rejected";
  }
  byId("download").textContent = rejected.size ? `Download without ${counted(rejected.size, "edit")}` : "Download";
  byId("clear").textContent = rejected.size ? "Clear rejections" : "Undo clearing";
  byId("clear").hidden = !rejected.size && !cleared.size;
  byId("unsaved").hidden = view.run !== run.id;
}

// A second press brings them back.
function clearRejected() {
  const rejected = rejectedEdits();
  saveRejected(rejected.size ? [] : cleared);
  cleared = rejected;
  showRows();
}

function rejectButton(row, key, isRejected) {
  const button = html("button", { "data-edit": key });
  const show = (isPressed) => {
    button.setAttribute("aria-pressed", isPressed);
    button.textContent = isPressed ? "Rejected" : "Reject";
  };
  show(isRejected);
  // Only the output's line is drawn again, so that the focus stays, and the button keeps its place.
  button.onclick = () => {
    const [rejected, top] = [rejectedEdits(), button.getBoundingClientRect().top];
    if (!rejected.delete(key)) rejected.add(key);
    saveRejected(rejected);
    const line = button.closest("article").querySelector(".after");
    line.replaceChildren(...present(outputText(row, rejected)));
    markMatches(line, row);
    show(rejected.has(key));
    showCounts();
    scrollBy(0, button.getBoundingClientRect().top - top);
  };
  return button;
}

function download() {
  const rejected = rejectedEdits();
  const edits = run.file.edits.map(([key, old, added]) => (rejected.has(key) ? old : added));
  const file = new Blob(run.file.fixed.map((text, i) => text + (edits[i] ?? "")), { type: "application/octet-stream" });
  html("a", { href: URL.createObjectURL(file), download: `reviewed.${run.name}` }).click();
}

// Search, filters and pages. The view lives in the URL's fragment, so that it can be shared.

const folded = (text) => text.normalize("NFKC").toLowerCase().replaceAll("ς", "σ");
const queryOf = (view) => folded(view.q.trim());
const hasTag = (row, tag, rejected) =>
  tag === "rejected" ? row.edits?.some(({ key }) => rejected.has(key)) : tag === "all" || row.tags?.includes(tag);
const choicesIn = (row, view) => (row.choices ?? []).filter(({ variants }) => variants[0] === view.choice);
const rowsIn = (view) => (view.kind ? rowsOfKind(view.kind) : run.rows).filter((row) =>
  (!view.doc || row.document === view.doc) && (!view.choice || choicesIn(row, view).length) && (!view.q || matches(row, queryOf(view))));

function matches(row, query) {
  if (/^#\d+$/.test(query)) return row.number === Number(query.slice(1));
  row.searchable ??= folded(present([
    row.source, row.before?.join(""), row.after.join(""), row.vetoed, row.references, row.warnings, row.failed,
    row.rerankedFrom, row.edits?.map(({ origins }) => origins),
  ]).join("\n"));
  return row.searchable.includes(query);
}

// Marks the search's text, and whole words of the view's choice. An earlier release recorded only their commonest forms.
// A match may run across the border of an edit, and folding may change a character's length.
function markMatches(element, row) {
  const view = currentView();
  const literal = (text) => folded(text).replace(/[$()*+./?[\\\]^{|}]/g, "\\$&");
  const forms = choicesIn(row, view).flatMap(({ forms, variants }) => forms ?? variants).sort((a, b) => b.length - a.length);
  const words = forms.map((form) => (/\p{LC}/u.test(form) ? `(?<!\\p{LC})${literal(form)}(?!\\p{LC})` : literal(form)));
  const pattern = [literal(queryOf(view)), ...words].filter(Boolean).join("|");
  if (!pattern) return;
  const letters = [...new Intl.Segmenter().segment(element.textContent)];
  const owners = letters.flatMap((letter) => Array(folded(letter.segment).length).fill(letter));
  const spans = [];
  for (const { index, 0: found } of letters.map((letter) => folded(letter.segment)).join("").matchAll(new RegExp(pattern, "gu"))) {
    const last = owners[index + found.length - 1];
    spans.push([Math.max(owners[index].index, spans.at(-1)?.[1] ?? 0), last.index + last.segment.length]);
  }
  const walker = document.createTreeWalker(element, NodeFilter.SHOW_TEXT);
  const nodes = [];
  while (walker.nextNode()) nodes.push(walker.currentNode);
  let offset = 0;
  for (const node of nodes) {
    const inside = spans.map((span) => span.map((at) => Math.min(node.length, Math.max(0, at - offset))));
    const cuts = [0, ...inside.filter(([start, end]) => start < end).flat(), node.length];
    const pieces = cuts.slice(1).map((end, i) => node.data.slice(cuts[i], end));
    offset += node.length;
    node.replaceWith(...pieces.map((piece, i) => (i % 2 ? html("mark", {}, piece) : piece)));
  }
}

// A segment whose attack is of another kind, or failed, shows the worst error of this kind instead.
function rowsOfKind(kind) {
  const isOwn = (row) => row.attack?.labels?.includes(kind);
  const others = run.rows.filter((row) => !isOwn(row) && Object.hasOwn(row.pairs ?? {}, kind)).map((row) => {
    const [start, end, added, penalty] = row.pairs[kind];
    const letters = [...(row.before ?? row.after).join("")];
    const before = [letters.slice(0, start), letters.slice(start, end), letters.slice(end)].map((part) => part.join(""));
    return {
      number: row.number, source: row.source, references: row.references, penalty, before, after: [before[0], added, before[2]],
      looks: ["bad"], tags: ["changed"], attack: { labels: [kind], confirmed: [] },
    };
  });
  return [...run.rows.filter(isOwn), ...others.sort((a, b) => a.penalty - b.penalty || a.number - b.number)];
}

function currentView() {
  const view = { ...DEFAULT_VIEW, ...Object.fromEntries(new URLSearchParams(location.hash.slice(1))) };
  return Object.hasOwn(FILTERS, view.show) ? view : { ...view, show: "all" };
}

function address(changes) {
  const view = Object.entries({ ...currentView(), ...changes });
  return `#${new URLSearchParams(view.filter(([key, value]) => String(value) !== DEFAULT_VIEW[key]))}`;
}

// Each change is a step for Back, but the letters of one search are a single step.
function changeView(changes, { stays, movesFocus, isTyped } = {}) {
  const next = address({ page: "1", ...changes });
  const isSameStep = (isTyped && history.state?.isTyped) || next === (location.hash || "#");
  history[isSameStep ? "replaceState" : "pushState"]({ isTyped }, "", next);
  showRows();
  if (!stays) scrollToRows();
  if (movesFocus) focusRows();
}

const scrollToRows = () => byId("segments").scrollIntoView();
const focusRows = () => (byId("rows").firstChild ?? byId("search")).focus({ preventScroll: true });

// The browser restores the place of a view that was seen before. A new address leads to its results.
function showAddress() {
  history.replaceState(history.state, "", address(inAddress));
  showRows();
  if (!history.state && address({ rejected: "", run: "" }) !== "#") scrollToRows();
  history.replaceState({}, "");
}

function showRows() {
  const [view, rejected, focused] = [currentView(), rejectedEdits(), document.activeElement];
  const rows = rowsIn(view).filter((row) => hasTag(row, view.show, rejected));
  if (view.sort === "input") rows.sort((a, b) => a.number - b.number);
  const pages = Math.max(1, Math.ceil(rows.length / ROWS_PER_PAGE));
  const page = Math.min(pages, Math.max(1, parseInt(view.page, 10) || 1));
  const start = (page - 1) * ROWS_PER_PAGE;
  const shown = rows.slice(start, start + ROWS_PER_PAGE);

  byId("rows").replaceChildren(...shown.map((row) => segment(row, rejected)));
  shown.forEach((row, i) => byId("rows").children[i].querySelectorAll("dd, .origin").forEach((text) => markMatches(text, row)));
  showCounts();
  byId("count").textContent = rows.length
    ? `${whole(start + 1)}–${whole(start + shown.length)} of ${whole(rows.length)}`
    : "No segment matches";
  for (const [id, target] of [["previous", page - 1], ["next", page + 1]]) {
    byId(id).disabled = target < 1 || target > pages;
    byId(id).onclick = () => changeView({ page: target }, { movesFocus: true });
  }
  byId("scope").replaceChildren(`${[view.choice, view.doc].filter(Boolean).join(" in ")} ✕`);
  byId("scope").hidden = !view.doc && !view.choice;
  // Setting it while it is typed in would move the caret and break an input method.
  if (byId("search").value !== view.q) byId("search").value = view.q;
  byId("kind").value = view.kind;
  byId("sort").value = view.sort === "input" ? "input" : "worst";
  // The focus was on something that is now gone, or drawn anew.
  if (!focused.checkVisibility() || focused.disabled) {
    if (byId(focused.id)?.matches("select")) byId(focused.id).focus({ preventScroll: true });
    else focusRows();
  }
}

function showControls() {
  const option = (value, text) => html("option", { value }, text);
  for (const tag of Object.keys(FILTERS)) {
    if (!run.lead && (tag === "better" || tag === "worse")) continue;
    if (tag === "better" && isCircular(run.lead)) continue;
    if (tag === "repaired" && !run.rows.some((row) => hasTag(row, tag))) continue;
    const button = html("button", { value: tag });
    button.onclick = () => changeView({ show: tag });
    byId("filters").append(button);
  }
  const kinds = [...new Set(run.rows.flatMap((row) => [...(row.attack?.labels ?? []), ...Object.keys(row.pairs ?? {})]))].sort();
  byId("kind").append(option("", "Any kind"), ...kinds.map((kind) => option(kind, kind)));
  byId("kind").hidden = !kinds.length;
  const ranking = run.isAttack ? "Successes first" : run.lead ? "Worst first" : "Changed first";
  byId("sort").append(option("worst", ranking), option("input", "Input order"));
  byId("search").oninput = (event) => changeView({ q: event.target.value }, { isTyped: true });
  byId("kind").onchange = (event) => changeView({ kind: event.target.value });
  byId("sort").onchange = (event) => changeView({ sort: event.target.value });
  byId("download").hidden = !run.file;
  byId("download").onclick = download;
  byId("clear").onclick = clearRejected;
  byId("scope").onclick = () => changeView({ doc: "", choice: "" });
  // The browser does not scroll to what only the bar covers.
  byId("rows").addEventListener("focusin", ({ target }) => {
    const covered = byId("controls").getBoundingClientRect().bottom + 8 - target.getBoundingClientRect().top;
    if (covered > 0 && target.matches(":focus-visible:not(article)")) scrollBy(0, -covered);
  });
  window.onpopstate = showAddress;
  // The report may be open in another tab too.
  window.onstorage = ({ key }) => key === STORAGE_KEY && showRows();
}

showOverview();
showControls();
showAddress();
