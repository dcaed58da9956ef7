// Is everything in step?

import { get } from "../api.js";
import { card, code, fill, h, link, quiet, row, table } from "../parts/dom.js";
import { plot } from "../parts/plot.js";
import * as reports from "../parts/reports.js";
import { live, notice } from "../parts/states.js";
import { count, duration, number, ruleName, size } from "../parts/words.js";
import { lagTime, zoneHealth, zoneTroubles } from "../parts/zones.js";

const SHORTEST_SPAN_MS = 15 * 1000;
const SPAN_MS = 5 * 60 * 1000;
const LISTED = 50;

// Kept while other views are shown.
const samples = [];

function drawPlots(status, lagArea, rateArea) {
  const time = Date.now();
  samples.push({ time, changes: status.changes, zones: status.zones });
  while (samples[0].time < time - SPAN_MS) samples.shift();
  const lags = status.zones.map(({ name }) => ({
    name,
    points: samples.map((at) => [at.time, at.zones.find((zone) => zone.name === name)?.lag ?? 0]),
  }));
  const rates = samples.slice(1).map((at, before) => {
    const made = Math.max(0, at.changes - samples[before].changes);
    return [at.time, (made * 1000) / Math.max(at.time - samples[before].time, 1)];
  });
  const spanMs = Math.max(time - samples[0].time, SHORTEST_SPAN_MS);
  fill(lagArea, plot("Lag of each zone", lags, spanMs));
  fill(rateArea, plot("Writes a second", [{ name: "All zones", points: rates }], spanMs));
}

/** Pairs of a tone and a sentence. */
function findTroubles({ status, rules }) {
  const { zone } = status;
  // A zone that has not joined yet, or was evicted, is no member.
  const isMember = status.zones.some(({ name }) => name === zone);
  const own = { ...status, name: zone, proxies: [], waiting: 0, diverged: 0 };
  const checkTroubles = rules.map(
    ({ name, check }) =>
      check?.consistent === false &&
      (reports.countFaults(check) > 0
        ? ["bad", `The last check of ${name} found differences.`]
        : ["warn", `The last check of ${name} did not reach every zone.`]),
  );
  return [
    ...(isMember ? status.zones : [own, ...status.zones]).flatMap(zoneTroubles),
    status.order === "unreachable" && [
      "bad",
      "The order does not answer, so replicated writes fail.",
    ],
    status.order === "behind" && ["warn", `Zone ${zone} is still reading the order.`],
    status.incomplete.length > 0 && [
      "bad",
      `Some zone lacks partitions of ${count(status.incomplete.length, "table")}.`,
    ],
    status.conflicts.length > 0 && [
      "warn",
      `Look at the rows of ${count(status.conflicts.length, "object")} that zones wrote at once.`,
    ],
    status.inDoubt.length > 0 && ["warn", `${count(status.inDoubt.length, "object")} in doubt.`],
    ...checkTroubles,
  ].filter(Boolean);
}

function headline(data) {
  const troubles = findTroubles(data);
  const says = (tone, title, ...more) => notice(tone, h("h1", {}, title), more);
  const sentences = troubles.map(([, text]) => h("p", {}, text));
  if (troubles.some(([tone]) => tone === "bad")) return says("bad", "Not in step", sentences);
  if (data.status.zones.some(({ state }) => state === "unknown"))
    return says("warn", "Not every zone is heard", sentences);
  if (troubles.length > 0) return says("warn", "Not yet in step", sentences);
  if (data.rules.length === 0)
    return says("warn", "Nothing replicates yet", link("rules", {}, "Add a rule"));
  if (data.rules.some(({ check }) => !check))
    return says(
      "warn",
      "Not checked yet",
      "Writes are in step. Check, or transfer, what was there before its rule.",
    );
  const zones = count(data.status.zones.length, "zone");
  if (data.rules.some(({ check }) => reports.leavesOut(check)))
    return says(
      "good",
      "In step in what was compared",
      `${zones}. The checks say what they left out.`,
    );
  return says("good", "Everything is in step", `${zones}, with no lag and nothing diverged.`);
}

function objectsCard(title, objects, further = {}) {
  const columns = { Object: ({ object }) => code(object), Reason: ({ reason }) => reason };
  const more = objects.length > LISTED && quiet(`And ${number(objects.length - LISTED)} more.`);
  const list = table(objects.slice(0, LISTED), { ...columns, ...further });
  return objects.length > 0 && card(title, list, more);
}

function copiesCard(copies) {
  const figures = table([copies], {
    Files: ({ waitingFiles }) => number(waitingFiles),
    Size: ({ waitingBytes }) => size(waitingBytes),
    Rate: ({ bytesPerSecond = 0 }) => `${size(bytesPerSecond)}/s`,
    "Time left": ({ secondsLeft }) =>
      secondsLeft === undefined ? quiet("Unknown") : duration(secondsLeft * 1000),
  });
  return copies.waitingFiles > 0 && card("Files on their way here", figures);
}

function fileFaultsCard(zone, files) {
  const faults = (files?.failing ?? []).map((fault) => ({ ...fault, reason: fault.error }));
  return objectsCard(`Files failing in ${zone}`, faults, { Folder: ({ path }) => code(path) });
}

function details({ status, rules }) {
  const mendIn = (zone) => {
    const truthZone = status.zones.find(({ name }) => name !== zone)?.name;
    return ({ db, table: tableName }) => reports.repairLink({ dbName: db, tableName, truthZone });
  };
  const objectCards = (zone, waiting = [], diverged = []) => [
    objectsCard(`Waiting in ${zone}`, waiting, { For: ({ waitedMs }) => duration(waitedMs) }),
    objectsCard(`Diverged in ${zone}`, diverged, { Action: mendIn(zone) }),
  ];
  const others = status.zones.filter(({ name }) => name !== status.zone);
  const zones = table(status.zones, {
    Zone: ({ name }) => [name, name === status.zone && quiet(" (this one)")],
    Health: (zone) => zoneHealth(status, zone),
    Lag: (zone) => number(zone.lag) + lagTime(zone),
    Diverged: ({ diverged }) => number(diverged),
    Proxies: ({ proxies }) => number(proxies.length),
  });
  const checks = table(rules, {
    Rule: ({ ruleIdentity, name }) => link("rule", { id: ruleIdentity }, code(name)),
    "Last check": ({ check }) => reports.checkSummary(check),
  });
  return [
    h("div", { class: "columns" }, [
      card("Zones", zones),
      rules.length > 0 && card("Checks", checks, row(reports.checkButton({}, "Check everything"))),
    ]),
    ...objectCards(status.zone, status.waiting, status.diverged),
    ...others.flatMap((zone) => objectCards(zone.name, zone.waitingChanges, zone.divergedObjects)),
    copiesCard(status.fileCopies),
    fileFaultsCard(status.zone, status.fileCopies),
    objectsCard("Conflicts", status.conflicts),
    ...others.map((zone) => fileFaultsCard(zone.name, zone.files)),
    objectsCard("Incomplete", status.incomplete),
    objectsCard("In doubt", status.inDoubt),
    objectsCard("Restored to the agreed state", status.restored),
  ];
}

export async function overview(_, left) {
  const [lagArea, rateArea, top] = [h("div", {}), h("div", {}), h("div", { role: "status" })];
  const load = async () => {
    const answers = Promise.all([get("/status"), get("/hiveRegex"), reports.listChecks()]);
    const [status, { hiveRules }, checks] = await answers.catch((error) => {
      fill(top, notice("bad", h("h1", {}, "Unknown"), "The plots show what was last seen."));
      throw error;
    });
    drawPlots(status, lagArea, rateArea);
    const rules = hiveRules.map(({ ruleIdentity, ...rule }) => {
      const check = reports.lastCheck(checks, { ruleIdentity });
      return { ruleIdentity, name: ruleName(rule), check };
    });
    const verdict = headline({ status, rules });
    if (!verdict.isEqualNode(top.firstChild)) fill(top, verdict);
    return { status, rules };
  };
  const plots = [card("Lag, in changes", lagArea), card("Writes a second", rateArea)];
  return [top, h("div", { class: "columns" }, plots), await live({ load, draw: details, left })];
}
