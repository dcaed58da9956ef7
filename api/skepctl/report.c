/* Prints a result's differences and summary, and derives the exit status from it. */
#include "api/skepctl/report.h"

enum { FILES_NAMED_IN_TABLE = 3 };

static Style style_of(const json_t *diff)
{
    if (member_is(diff, "state", "different"))
        return STYLE_YELLOW;
    return member_is(diff, "action", "add") ||
                   (member_is(diff, "state", "extra") && !member_is(diff, "action", "remove"))
               ? STYLE_GREEN
               : STYLE_RED;
}

/* Text is quoted, so that a space at its end shows. */
static void print_value(Style style, char sign, const char *field, const json_t *value)
{
    if (value == NULL || json_is_null(value))
        return;
    g_autofree char *json = json_is_string(value)
                                ? g_strdup_printf("\"%s\"", json_string_value(value))
                                : json_dumps(value, JSON_ENCODE_ANY);
    say(style, "    %c %s: %s", sign, field, json);
}

static gint64 count_files(const json_t *diff, const char *state)
{
    return member_integer(json_object_get(diff, "fileCounts"), state);
}

/* As "2 files missing (a, b)". Only the first few of many are named. */
static json_t *describe_files(const json_t *diff, const char *state, guint most_named)
{
    gint64 count = count_files(diff, state);
    if (count == 0)
        return NULL;
    g_autoptr(GString) names = g_string_new(NULL);
    guint named = 0;
    FOR_EACH_ITEM (file, json_object_get(diff, "files")) {
        if (member_is(file, "state", state) && named < most_named)
            g_string_append_printf(names, "%s%s", named++ == 0 ? " (" : ", ",
                                   member_text_or_empty(file, "name"));
    }
    if (named > 0)
        g_string_append(names, named < count ? ", ...)" : ")");
    return json_sprintf("%" G_GINT64_FORMAT " %s %s%s", count, count == 1 ? "file" : "files", state,
                        names->str);
}

static json_t *describe_folder(const json_t *diff, guint most_named)
{
    static const char *const states[] = {"missing", "extra", "different"};
    json_auto_t *parts = json_array();
    for (gsize i = 0; i < G_N_ELEMENTS(states); i++)
        json_array_append_new(parts, describe_files(diff, states[i], most_named));
    if (json_array_size(parts) == 0)
        return NULL;
    g_autofree char *text = describe_value(parts);
    return json_sprintf("%s in %s", text, member_text_or_empty(diff, "folder"));
}

static void print_files(const json_t *diff)
{
    json_auto_t *folder = describe_folder(diff, 0);
    if (folder != NULL)
        say(STYLE_PLAIN, "    %s", json_string_value(folder));
    FOR_EACH_ITEM (file, json_object_get(diff, "files")) {
        const char *name = member_text_or_empty(file, "name");
        if (!member_is(file, "state", "extra"))
            say(STYLE_RED, "    - %s: %" JSON_INTEGER_FORMAT " bytes", name,
                member_integer(file, "expectedBytes"));
        if (!member_is(file, "state", "missing"))
            say(STYLE_GREEN, "    + %s: %" JSON_INTEGER_FORMAT " bytes", name,
                member_integer(file, "foundBytes"));
    }
}

static void print_with_values(const json_t *diff)
{
    const char *sign = member_is(diff, "state", "missing")     ? "-"
                       : member_is(diff, "state", "extra")     ? "+"
                       : member_is(diff, "state", "different") ? "~"
                                                               : "!";
    const char *zone = member_text_or_empty(diff, "zone");
    const char *reason = member_text_or_empty(diff, "reason");
    say(style_of(diff), "%s %s: %s%s%s%s%s", sign, member_text_or_empty(diff, "object"),
        member_text_or_empty(diff, "state"), *zone != '\0' ? " in " : "", zone,
        *reason != '\0' ? ": " : "", reason);
    FOR_EACH_ITEM (field, json_object_get(diff, "fields")) {
        print_value(STYLE_RED, '-', member_text_or_empty(field, "field"),
                    json_object_get(field, "expected"));
        print_value(STYLE_GREEN, '+', member_text_or_empty(field, "field"),
                    json_object_get(field, "found"));
    }
    print_files(diff);
}

static void print_as_table(const json_t *diffs, gboolean has_actions)
{
    const Column columns[] = {
        {"ZONE", "zone", NULL},
        {has_actions ? "ACTION" : "STATE", has_actions ? "action" : "state", NULL},
        {"OBJECT", "object", NULL},
        {"DETAIL", "detail", NULL},
        {0},
    };
    json_auto_t *rows = json_deep_copy(diffs);
    FOR_EACH_ITEM (row, rows) {
        json_t *detail = json_array();
        json_array_append(detail, json_object_get(row, "reason"));
        FOR_EACH_ITEM (field, json_object_get(row, "fields"))
            json_array_append(detail, json_object_get(field, "field"));
        json_array_append_new(detail, describe_folder(row, FILES_NAMED_IN_TABLE));
        json_object_set_new(row, "detail", detail);
        if (json_object_get(row, "action") == NULL)
            json_object_set(row, "action", json_object_get(row, "state"));
    }
    table_print(columns, rows, style_of);
}

static gint64 count_of(const json_t *result, const char *name)
{
    return member_integer(json_object_get(result, "counts"), name);
}

static gint64 count_differences(const json_t *result)
{
    return count_of(result, "missing") + count_of(result, "extra") + count_of(result, "different");
}

static gint64 count_unchecked_zones(const json_t *result)
{
    gint64 unchecked = 0;
    FOR_EACH_ITEM (zone, json_object_get(result, "zones"))
        unchecked += member_is(zone, "state", "unchecked");
    return unchecked;
}

static gboolean leaves_differences(const json_t *repair)
{
    return count_of(repair, "spared") > 0 ||
           (member_flag(repair, "dryRun") && count_differences(repair) > 0);
}

static gboolean is_complete(const json_t *result)
{
    return count_unchecked_zones(result) == 0 && !member_is(result, "state", "failed") &&
           count_of(result, "failed") == 0;
}

/* What could not be read is an error, whatever else was found. */
static Outcome outcome_of(const json_t *result)
{
    if (!is_complete(result) || member_flag(result, "absent"))
        return OUTCOME_ERROR;
    if (json_object_get(result, "incomplete") != NULL)
        return OUTCOME_DIFFERENT;
    if (member_is(result, "type", "repair"))
        return leaves_differences(result) ? OUTCOME_DIFFERENT : OUTCOME_GOOD;
    return member_flag(result, "consistent") ? OUTCOME_GOOD : OUTCOME_DIFFERENT;
}

/* A host of an earlier release gives no count. */
static gint64 count_left_out(const json_t *result)
{
    return MAX(member_integer(result, "notReplicatedCount"),
               (gint64)member_count(result, "notReplicated"));
}

static gboolean has_omissions(const json_t *result)
{
    return count_left_out(result) > 0 || json_object_get(result, "notCompared") != NULL;
}

static const char *describe_absence(const json_t *result)
{
    if (json_object_get(result, "type") == NULL)
        return "Neither metastore has an object that matches";
    return json_object_get(result, "dbName") != NULL
               ? "No zone replicates an object of that name, which is not a pattern"
               : "No zone replicates an object that matches";
}

static const char *verdict(const json_t *result)
{
    if (member_flag(result, "absent"))
        return describe_absence(result);
    if (!is_complete(result))
        return member_flag(result, "cancelled") ? "Cancelled" : "Incomplete";
    if (member_flag(result, "consistent"))
        return has_omissions(result) ? "Consistent in what was compared" : "Consistent";
    if (!member_is(result, "type", "repair"))
        return "Not consistent";
    if (count_of(result, "spared") > 0 && !member_flag(result, "dryRun"))
        return "Repaired as far as planned";
    if (count_differences(result) + count_of(result, "spared") == 0)
        return json_object_get(result, "incomplete") != NULL ? "Nothing can be repaired"
                                                             : "Nothing to repair";
    return member_flag(result, "dryRun") ? "Planned, and nothing changed" : "Repaired";
}

static void append_omissions(GString *line, const json_t *result)
{
    gsize incomplete = member_count(result, "incomplete");
    if (incomplete > 0)
        g_string_append_printf(line, ", %zu %s incomplete", incomplete,
                               incomplete == 1 ? "table" : "tables");
    gsize conflicts = member_count(result, "conflicts");
    if (conflicts > 0)
        g_string_append_printf(line, ", %zu %s", conflicts,
                               conflicts == 1 ? "conflict" : "conflicts");
    if (count_left_out(result) > 0)
        g_string_append_printf(line, ", %" G_GINT64_FORMAT " left out", count_left_out(result));
    gint64 unchecked = count_unchecked_zones(result);
    if (unchecked > 0)
        g_string_append_printf(line, ", %" G_GINT64_FORMAT " of %zu zones unchecked", unchecked,
                               member_count(result, "zones"));
    if (json_object_get(result, "notCompared") != NULL) {
        g_autofree char *list = describe_value(json_object_get(result, "notCompared"));
        g_string_append_printf(line, "; not compared: %s", list);
    }
}

static void print_summary(const json_t *result)
{
    static const char *const names[] = {"missing", "extra",  "different",  "failed",
                                        "spared",  "undone", "unconfirmed"};
    static const char *const repaired[] = {"added", "removed", "updated"};
    static const Style styles[] = {STYLE_GREEN, STYLE_YELLOW, STYLE_RED};
    const json_t *progress = json_object_get(result, "progress");
    g_autoptr(GString) line = g_string_new(NULL);
    g_string_printf(line, "%s: %" JSON_INTEGER_FORMAT " objects read", verdict(result),
                    member_integer(progress != NULL ? progress : result, "objects"));
    gboolean is_repaired =
        member_is(result, "type", "repair")
            ? !member_flag(result, "dryRun")
            : member_is(result, "type", "transfer") &&
                  (outcome_of(result) == OUTCOME_GOOD || member_flag(result, "cancelled"));
    for (gsize i = 0; i < G_N_ELEMENTS(names); i++) {
        gint64 count = count_of(result, names[i]);
        if (count > 0)
            g_string_append_printf(line, ", %" G_GINT64_FORMAT " %s", count,
                                   is_repaired && i < G_N_ELEMENTS(repaired) ? repaired[i]
                                                                             : names[i]);
    }
    if (member_integer(progress, "files") > 0) {
        g_autofree char *size =
            g_format_size_full(member_u64(progress, "bytes"), G_FORMAT_SIZE_IEC_UNITS);
        g_string_append_printf(line, ", %" G_GUINT64_FORMAT " %s copied (%s)",
                               member_u64(progress, "files"),
                               member_u64(progress, "files") == 1 ? "file" : "files", size);
    }
    append_omissions(line, result);
    if (json_object_get(result, "truthZone") != NULL)
        g_string_append_printf(line, " (truth: %s)", member_text_or_empty(result, "truthZone"));
    say(styles[outcome_of(result)], "%s", line->str);
}

static void print_left_out(const json_t *result)
{
    const json_t *listed = json_object_get(result, "notReplicated");
    FOR_EACH_ITEM (left, listed) {
        const char *table = member_text_or_empty(left, "table");
        const char *zone = member_text_or_empty(left, "zone");
        say(STYLE_YELLOW, "%s%s%s%s%s is left out: %s", member_text_or_empty(left, "db"),
            *table != '\0' ? "." : "", table, *zone != '\0' ? " in " : "", zone,
            member_text_or_empty(left, "reason"));
    }
    gint64 unlisted = count_left_out(result) - (gint64)json_array_size(listed);
    if (unlisted > 0)
        say(STYLE_YELLOW,
            "%" G_GINT64_FORMAT " more are left out. Name a database or table to see them",
            unlisted);
}

static void print_gaps(const json_t *result)
{
    if (member_flag(result, "truncated") &&
        !(member_is(result, "type", "transfer") && member_flag(result, "consistent")))
        say(STYLE_YELLOW, "Only the first %zu are listed. Name a database or table to see others",
            member_count(result, "diffs"));
    print_left_out(result);
    FOR_EACH_ITEM (table, json_object_get(result, "incomplete"))
        say(STYLE_RED, "%s is incomplete: %s", member_text_or_empty(table, "object"),
            member_text_or_empty(table, "reason"));
    FOR_EACH_ITEM (conflict, json_object_get(result, "conflicts"))
        say(STYLE_YELLOW, "%s has a conflict: %s", member_text_or_empty(conflict, "object"),
            member_text_or_empty(conflict, "reason"));
    FOR_EACH_ITEM (zone, json_object_get(result, "zones"))
        if (member_is(zone, "state", "unchecked"))
            say(STYLE_RED, "%s is unchecked: %s", member_text_or_empty(zone, "name"),
                member_text(zone, "reason") ?: "the task ended before its turn");
}

/* A transfer that has finished lists only what is still wrong, not all that it copied. */
static json_t *rows_to_list(const json_t *result)
{
    json_t *rows = json_array();
    FOR_EACH_ITEM (diff, json_object_get(result, "diffs"))
        if (!member_is(result, "type", "transfer") || member_is(diff, "state", "failed") ||
            *member_text_or_empty(diff, "action") == '\0' || member_is(result, "state", "failed"))
            json_array_append(rows, diff);
    return rows;
}

Outcome report_show(const Invocation *invocation, const json_t *result, gboolean with_values)
{
    json_auto_t *diffs = rows_to_list(result);
    if (invocation->wants_json) {
        say_json(result);
    } else {
        FOR_EACH_ITEM (diff, with_values ? diffs : NULL)
            print_with_values(diff);
        if (!with_values && json_array_size(diffs) > 0)
            print_as_table(diffs, member_is(result, "type", "repair") ||
                                      member_is(result, "type", "transfer"));
        if (json_array_size(diffs) > 0)
            say_blank_line();
        print_gaps(result);
        print_summary(result);
    }
    if (*member_text_or_empty(result, "error") != '\0')
        note("skepctl: %s", member_text_or_empty(result, "error"));
    if (member_flag(result, "needsConfirmation") && !member_flag(result, "dryRun"))
        note("See the plan with --dry-run --confirm. If it is what you mean, carry it out with "
             "--plan TASK --confirm");
    return outcome_of(result);
}
