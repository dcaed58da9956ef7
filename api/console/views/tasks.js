// Checks, repairs and transfers: the list, and one with its progress and report.

import { call, get, path } from "../api.js";
import { button } from "../parts/controls.js";
import { card, code, facts, fill, h, heading, link, quiet, stack, table } from "../parts/dom.js";
import * as reports from "../parts/reports.js";
import { empty, live, notice } from "../parts/states.js";
import { count, duration, moment, number, size, subjectName } from "../parts/words.js";

const REPAIR_OPTIONS = [
  "truthZone",
  "recursive",
  "addMissing",
  "removeExtra",
  "updateDifferent",
  "deleteFiles",
  "withFiles",
  "compareContent",
];

const kindOf = ({ type, dryRun }) =>
  dryRun ? "Plan" : { check: "Check", repair: "Repair", transfer: "Transfer" }[type];

export async function tasks(_, left) {
  const { hiveRules } = await get("/hiveRegex");
  const draw = (answer) =>
    answer.tasks.length === 0
      ? empty("Nothing has been checked yet. A check changes nothing, and holds up no write.")
      : table(answer.tasks, {
          Started: reports.taskLink,
          Kind: kindOf,
          Of: (each) => code(subjectName(each, hiveRules)),
          "Truth zone": (each) => each.truthZone,
          Took: (each) => duration(each.elapsedMs),
          Result: reports.verdict,
        });
  return [
    heading(
      "Checks and repairs",
      hiveRules.length > 0 && reports.checkButton({}, "Check everything"),
    ),
    card("Newest first", await live({ load: () => get("/tasks"), draw, left })),
  ];
}

function copied({ files, totalFiles, bytes, totalBytes, bytesPerSecond, secondsLeft }) {
  const pace = secondsLeft
    ? `, ${size(bytesPerSecond)}/s, ${duration(secondsLeft * 1000)} left`
    : "";
  return `${number(files)} of ${count(totalFiles, "file")}, ${size(bytes)} of ${size(totalBytes)}${pace}`;
}

export function progress(shown) {
  const { phase, done, total, objects, totalFiles } = shown.progress;
  const text = `${phase}: ${number(done)} of ${count(total, "step")}, ${count(objects, "object")} read`;
  const bar = { "aria-label": "Progress", max: total || null, value: total ? done : null };
  return [
    h("progress", bar),
    quiet(totalFiles ? `${text}; copied ${copied(shown.progress)}` : text),
  ];
}

export const warnings = (shown) => [
  shown.error && notice("bad", shown.error),
  shown.absent && notice("warn", "No zone replicates an object of that name."),
  shown.incomplete?.map(({ object, reason }) =>
    notice("bad", `The ${object} is incomplete: ${reason}.`),
  ),
  shown.conflicts?.map(({ object, reason }) =>
    notice("warn", `The ${object} has a conflict: ${reason}.`),
  ),
  shown.zones
    .filter((zone) => zone.state === "unchecked" && zone.reason)
    .map((zone) => notice("warn", `Zone ${zone.name} is unchecked: ${zone.reason}`)),
];

const DONE = { missing: "added", extra: "removed", different: "updated" };

export function tally({ counts, type, dryRun }) {
  const words = type === "repair" && !dryRun ? DONE : {};
  return Object.entries(counts)
    .filter(([, value]) => value > 0)
    .map(([name, value]) => `${number(value)} ${words[name] ?? name}`)
    .join(", ");
}

function actions(shown) {
  const subject = reports.subjectOf(shown);
  if (shown.state === "running" && shown.cancelled) return quiet("Stopping…");
  if (shown.state === "running")
    return button(
      "Cancel",
      () => call("POST", path`/tasks/${shown.taskIdentity}/cancel`),
      "danger",
    );
  const options = Object.fromEntries(REPAIR_OPTIONS.map((name) => [name, shown[name]]));
  const planAgain = (text, confirm) =>
    link("repair", { ...subject, ...options, confirm }, text, "button");
  const isRepair = shown.type === "repair" && !shown.dryRun;
  const isUnfinished = shown.state === "failed" || shown.counts.spared > 0;
  const { truthZone, withFiles, compareContent } = shown;
  const canRepair = shown.type === "check" && reports.countFaults(shown) > 0;
  return [
    isRepair && shown.needsConfirmation && planAgain("Repair anyway…", true),
    isRepair && isUnfinished && !shown.needsConfirmation && planAgain("Plan again…", shown.confirm),
    reports.checkButton(subject, shown.type === "check" ? "Check again" : "Check"),
    shown.type === "check" &&
      !shown.withFiles &&
      reports.leavesOutFiles(shown) &&
      reports.checkButton({ ...subject, withFiles: true }, "Check files too"),
    canRepair &&
      reports.repairLink({ ...subject, truthZone, withFiles, compareContent }, "button primary"),
  ];
}

function drawTask(shown) {
  const isRunning = shown.state === "running";
  const about = facts({
    Result: reports.verdict(shown),
    "Truth zone": shown.truthZone,
    Started: `${moment(shown.startedAt)}, in ${shown.startedBy}`,
    Took: duration(shown.elapsedMs),
    "Objects read": !isRunning && number(shown.progress.objects),
    Copied: !isRunning && shown.progress.totalFiles > 0 && copied(shown.progress),
    Plan: shown.plan && link("task", { id: shown.plan }, `Task ${shown.plan}`),
    Found: tally(shown),
    "Not compared": shown.notCompared?.join(", "),
  });
  const leftOut =
    shown.notReplicated &&
    table(shown.notReplicated, {
      Object: ({ db, table: tableName }) => code(subjectName({ dbName: db, tableName })),
      Zone: ({ zone }) => zone,
      Reason: ({ reason }) => reason,
    });
  const unlisted = reports.countLeftOut(shown) - (shown.notReplicated?.length ?? 0);
  const title =
    shown.type === "check" ? "Differences" : shown.dryRun ? "The plan" : "What was done and left";
  return [
    warnings(shown),
    card("Summary", about, isRunning && progress(shown)),
    !isRunning && tally(shown) !== "" && card(title, reports.report(shown)),
    leftOut &&
      card("Not replicated", leftOut, unlisted > 0 && quiet(`And ${number(unlisted)} more.`)),
  ];
}

export const followTask = (id, draw, left) =>
  live({
    load: () => get(path`/tasks/${id}`),
    isFinal: ({ state }) => state !== "running",
    everyMs: 300,
    draw,
    left,
  });

export async function task({ id }, left) {
  const { hiveRules } = await get("/hiveRegex");
  // The heading is drawn apart, or its buttons would be replaced under the pointer.
  const top = stack();
  let stage;
  const draw = (shown) => {
    if (stage !== `${shown.state} ${shown.cancelled}`)
      fill(top, heading(`${kindOf(shown)} of ${subjectName(shown, hiveRules)}`, actions(shown)));
    stage = `${shown.state} ${shown.cancelled}`;
    return drawTask(shown);
  };
  return [top, await followTask(id, draw, left)];
}
