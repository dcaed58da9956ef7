/*
 * A write leaves facts, such as "w3 has the column w7", where w3 is the tag that follows a table
 * through renames. Only a client may end a fact: by changing it, or by dropping what it is about.
 */
#include "bypass_history.h"

#include <string.h>

#include "object_digests.h"

#define EXISTS "exists"

typedef struct Fact {
    const struct Fact *owner; /* That the object which it is about, or which holds that, exists. */
    GHashTable *places;       /* The paths that its object has had, as a set. */
    const ClientWrite *maker; /* The first. */
    const ClientWrite *ender; /* An acknowledged one, if there is any. */
    gboolean is_made_again;
    gboolean is_overrun;
    guint64 changed_at[MAX_ZONES]; /* By a direct write, as a count of calls; or 0. */
} Fact;

struct BypassHistory {
    World *world;
    GTree *facts;               /* By their text. */
    GTree *shown[MAX_ZONES];    /* Text to the path of its object, such as "sales.a/p=1". */
    GTree *readings[MAX_ZONES]; /* See name_reading. To the count of calls at the last one. */
    guint64 calls;
    json_t *warned; /* The objects that a host has discarded or set back, as reports. */
};

typedef struct {
    BypassHistory *history;
    GTree *shown;
    const char *tag, *path;
    const Fact *owner;
} Subject;

static void fact_free(Fact *fact)
{
    g_hash_table_unref(fact->places);
    g_free(fact);
}

BypassHistory *bypass_history_new(World *world)
{
    BypassHistory *history = g_new(BypassHistory, 1);
    *history = (BypassHistory){world, .facts = text_tree_new((GDestroyNotify)fact_free),
                               .warned = json_array()};
    for (guint i = 0; i < MAX_ZONES; i++) {
        history->shown[i] = text_tree_new(g_free);
        history->readings[i] = text_tree_new(NULL);
    }
    return history;
}

void bypass_history_free(BypassHistory *history)
{
    for (guint i = 0; i < MAX_ZONES; i++) {
        g_tree_unref(history->shown[i]);
        g_tree_unref(history->readings[i]);
    }
    g_tree_unref(history->facts);
    json_decref(history->warned);
    g_free(history);
}

/* ---- The facts that a metastore shows ---- */

static Fact *state(const Subject *subject, const char *predicate, const char *value)
{
    char *text = g_strjoin(" ", subject->tag, predicate, value, NULL);
    Fact *fact = g_tree_lookup(subject->history->facts, text);
    if (fact == NULL) {
        fact = g_new(Fact, 1);
        *fact = (Fact){.places = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL)};
        g_tree_insert(subject->history->facts, g_strdup(text), fact);
    }
    fact->owner = subject->owner;
    g_hash_table_add(fact->places, g_strdup(subject->path));
    g_tree_insert(subject->shown, text, g_strdup(subject->path));
    return fact;
}

/* Of a table or partition. The subject then owns what follows. */
static void state_object(Subject *subject, const Value *parameters, const char *name)
{
    static const char *const KEYS[] = {"odd", "even"};
    subject->tag = value_lookup_text(parameters, TAG_PARAMETER) ?: subject->path;
    subject->owner = state(subject, EXISTS, NULL);
    state(subject, "is named", name);
    for (guint i = 0; i < G_N_ELEMENTS(KEYS); i++) {
        if (value_lookup(parameters, KEYS[i]) != NULL)
            state(subject, KEYS[i], value_lookup_text(parameters, KEYS[i]));
    }
}

static void state_table(Subject subject, const Stored *table)
{
    state_object(&subject, value_field(table->value, TBL_PARAMETERS), subject.path);
    FOR_EACH_VALUE (column, value_field(value_field(table->value, TBL_SD), SD_COLUMNS))
        state(&subject, "has the column", value_field_text(column, COLUMN_NAME));
    FOR_EACH_NODE (node, table->children) {
        const Stored *partition = g_tree_node_value(node);
        g_autofree char *path = g_strconcat(subject.path, "/", g_tree_node_key(node), NULL);
        Subject within = subject;
        within.path = path;
        state_object(&within, value_field(partition->value, PART_PARAMETERS),
                     g_tree_node_key(node));
    }
}

static GTree *list_facts(BypassHistory *history, const Model *model)
{
    GTree *shown = text_tree_new(g_free);
    FOR_EACH_NODE (node, model->databases) {
        const Stored *database = g_tree_node_value(node);
        if (g_str_equal(g_tree_node_key(node), HOME_DATABASE))
            continue;
        FOR_EACH_NODE (child, database->children) {
            g_autofree char *path =
                g_strconcat(g_tree_node_key(node), ".", g_tree_node_key(child), NULL);
            state_table((Subject){history, shown, .path = path}, g_tree_node_value(child));
        }
    }
    return shown;
}

/* ---- Calls ---- */

/* "sales.a" for a reading of that table, and "sales.a/" for one of its partitions. */
static char *name_reading(const Message *request)
{
    gboolean is_wrapped = g_str_equal(request->method, "get_table_req");
    const Value *names = is_wrapped ? value_field(request->body, 1) : request->body;
    gboolean is_of_table = is_wrapped || g_str_equal(request->method, "get_table");
    if (!is_of_table && !g_str_has_prefix(request->method, "get_partition"))
        return NULL;
    return g_strconcat(value_field_text(names, 1) ?: "", ".", value_field_text(names, 2) ?: "",
                       is_of_table ? "" : "/", NULL);
}

/* A limit: Hive cannot make a call depend on what its caller has read. */
static gboolean came_after_reading(const BypassHistory *history, const Zone *zone, const Fact *fact,
                                   const char *path)
{
    g_autofree char *reading = g_strndup(path, strcspn(path, "/") + 1);
    gsize read_at = GPOINTER_TO_SIZE(g_tree_lookup(history->readings[zone->index], reading));
    return read_at != 0 && fact->changed_at[zone->index] > read_at;
}

static void note_changes(BypassHistory *history, const Zone *zone, const ClientWrite *write,
                         GTree *now, gboolean are_made)
{
    GTree *earlier = history->shown[zone->index];
    FOR_EACH_NODE (node, are_made ? now : earlier) {
        const char *text = g_tree_node_key(node);
        if (g_tree_lookup(are_made ? earlier : now, text) != NULL)
            continue;
        Fact *fact = g_tree_lookup(history->facts, text);
        scheduler_note(scheduler_of(zone), zone->name, "    %c %s", are_made ? '+' : '-', text);
        if (write == NULL) {
            fact->is_overrun |= came_after_reading(history, zone, fact, g_tree_node_value(node));
            continue;
        }
        fact->changed_at[zone->index] = write->sent ? 0 : history->calls;
        fact->is_made_again |= are_made && fact->maker != NULL;
        if (are_made)
            fact->maker = fact->maker ?: write;
        else if (fact->ender == NULL || !client_write_is_acknowledged(fact->ender))
            fact->ender = write;
    }
}

void bypass_history_landed(BypassHistory *history, const Zone *zone, const Message *request,
                           const ClientWrite *write)
{
    history->calls++;
    char *reading = name_reading(request);
    if (reading != NULL)
        g_tree_insert(history->readings[zone->index], reading, GSIZE_TO_POINTER(history->calls));
    if (!model_is_write(request->method))
        return;
    GTree *now = list_facts(history, zone->model);
    note_changes(history, zone, write, now, FALSE);
    note_changes(history, zone, write, now, TRUE);
    g_tree_unref(history->shown[zone->index]);
    history->shown[zone->index] = now;
}

/*
 * Two limits. A diverged object goes when another zone drops its namesake, unless it is a table or
 * partition in a zone with an event log. And a host that has no event log may take a direct write
 * for its own late call.
 */
void bypass_history_hear(BypassHistory *history, const Zone *zone, const char *warning)
{
    g_auto(GStrv) words = g_strsplit(warning, " ", 5);
    gboolean is_discarded = strstr(warning, " goes, since the origin has dropped it") != NULL;
    if (!is_discarded && (zone->model->keeps_log || strstr(warning, " is restored: ") == NULL))
        return;
    char **name = is_discarded ? words + 2 : words;
    if (zone->model->keeps_log &&
        g_strv_contains((const char *[]){"table", "partition", NULL}, name[0]))
        return;
    json_array_append_new(
        history->warned, json_pack("{ss, ss++}", "kind", name[0], "object", name[0], " ", name[1]));
}

/* ---- The final check ---- */

/* `kind` is the first word of an object's name, as object_digests.c has it. */
static gboolean covers(const json_t *report, const char *kind, const char *path)
{
    const char *named = strrchr(member_text(report, "object"), ' ') + 1;
    if (member_is(report, "kind", "database"))
        return strcspn(path, ".") == strlen(named) && g_str_has_prefix(path, named);
    if (member_is(report, "kind", "table") || member_is(report, "kind", "partition"))
        return !g_str_has_prefix(kind, "function") && files_within(path, named);
    return g_str_has_prefix(kind, member_text(report, "kind")) && g_str_equal(path, named);
}

static gboolean is_reported(const json_t *reports, const char *kind, const char *path)
{
    FOR_EACH_ITEM (report, reports) {
        if (covers(report, kind, path))
            return TRUE;
    }
    return FALSE;
}

static void check_equal(World *world, const Zone *other, const json_t *reports)
{
    Register objects;
    ObjectDigests first;
    ObjectDigests second;
    register_init(&objects, world->scheduler.trace != NULL);
    object_digests_take(&objects, world->zones[0].model, &first);
    object_digests_take(&objects, other->model, &second);
    for (guint i = 0; i < objects.names->len; i++) {
        const char *name = objects.names->pdata[i];
        const char *path = strchr(name, ' ') + 1;
        if (first.digests[i] != second.digests[i] && !g_str_has_prefix(path, HOME_DATABASE) &&
            !is_reported(reports, name, path))
            scheduler_fail(&world->scheduler,
                           "bypass: zones differ in silence in %s; zone1: %s; %s: %s", name,
                           register_describe(&objects, first.digests[i]), other->name,
                           register_describe(&objects, second.digests[i]));
    }
    register_clear(&objects);
}

/* Under any name that it, or what holds it, has had. */
static gboolean fact_is_reported(const Fact *fact, const json_t *reports)
{
    g_autoptr(GList) places = g_hash_table_get_keys(fact->places);
    for (const GList *place = places; place != NULL; place = place->next) {
        if (is_reported(reports, "table", place->data))
            return TRUE;
    }
    return fact->owner != NULL && fact_is_reported(fact->owner, reports);
}

static gboolean must_hold(const Fact *fact)
{
    return fact->maker != NULL && client_write_is_acknowledged(fact->maker) &&
           fact->ender == NULL && (fact->owner == NULL || must_hold(fact->owner));
}

static gboolean is_overrun(const Fact *fact)
{
    return fact != NULL && (fact->is_overrun || is_overrun(fact->owner));
}

static void check_fact(BypassHistory *history, const char *text, const Fact *fact,
                       const json_t *reports)
{
    World *world = history->world;
    gboolean must_be_gone = g_str_has_suffix(text, EXISTS) && fact->ender != NULL &&
                            client_write_is_acknowledged(fact->ender) && !fact->is_made_again;
    for (guint i = 0; i < world->plan.zones; i++) {
        gboolean holds = g_tree_lookup(history->shown[i], text) != NULL;
        if (!(holds ? must_be_gone : must_hold(fact)) || fact_is_reported(fact, reports))
            continue;
        if (is_overrun(fact))
            world->met_overrun = TRUE;
        else if (fact_is_reported(fact, history->warned))
            world->met_warning = TRUE;
        else
            scheduler_fail(&world->scheduler,
                           "bypass: w%u is lost in silence; in zone%u \"%s\" is %s",
                           (holds ? fact->ender : fact->maker)->id, i + 1, text,
                           holds ? "still true" : "not true");
    }
}

void bypass_history_verify(BypassHistory *history, const json_t *reports)
{
    World *world = history->world;
    for (guint i = 1; i < world->plan.zones; i++)
        check_equal(world, &world->zones[i], reports);
    FOR_EACH_NODE (node, history->facts)
        check_fact(history, g_tree_node_key(node), g_tree_node_value(node), reports);
}
