#include "dump/scan.h"

#include <xxhash.h>

#include "dump/baseline.h"
#include "hive/constraint.h"
#include "hive/ids.h"
#include "hive/table.h"
#include "match/path.h"
#include "metastore/reader.h"
#include "scan/subject.h"
#include "wire/codec.h"

enum { MAX_ROUNDS = 6, BATCHES_IN_PIECE = 4 };

typedef struct {
    const Dump *dump;
    Metastore *metastore;
    Key *key;
    const json_t *earlier; /* Its entry in the last dump, or NULL. */
    /* The entry so far. Until it is done, "round", "reached" and "disturbed" say how far it is. */
    json_t *entry;
    Baseline *baseline;
    const json_t *touched; /* The only partitions that can have changed, or NULL. */
} Scan;

static void scan_clear(Scan *scan)
{
    key_unref(scan->key);
    json_decref(scan->entry);
    g_clear_pointer(&scan->baseline, g_tree_unref);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Scan, scan_clear)

static void set_text(const Scan *scan, const char *member, const char *text)
{
    if (text != NULL)
        json_object_set_new(scan->entry, member, json_text(text));
    else
        json_object_del(scan->entry, member);
}

static void inherit(const Scan *scan)
{
    static const char *const KEPT[] = {"identity",  "digest",   "baseline", "wholeAt",
                                       "changedIn", "location", "locations"};
    for (guint i = 0; i < G_N_ELEMENTS(KEPT); i++)
        json_object_set_new(scan->entry, KEPT[i],
                            json_deep_copy(json_object_get(scan->earlier, KEPT[i])));
}

static void begin_anew(Scan *scan, const char *state)
{
    json_decref(scan->entry);
    scan->entry = entry_new(scan->key);
    set_text(scan, "state", state);
}

static void begin_whole(Scan *scan)
{
    guint64 round = member_u64(scan->entry, "round");
    begin_anew(scan, "whole");
    member_set_u64(scan->entry, "wholeAt", scan->dump->sequence);
    member_set_u64(scan->entry, "round", round);
    g_clear_pointer(&scan->baseline, g_tree_unref);
    scan->baseline = baseline_new();
    scan->touched = NULL;
}

static void note_change(const Scan *scan, gboolean disturbs)
{
    if (member_is(scan->entry, "state", "unchanged"))
        set_text(scan, "state", "changed");
    if (disturbs)
        json_object_set_new(scan->entry, "disturbed", json_true());
}

static char *checkpoint_name(const Scan *scan)
{
    g_autofree char *description = key_describe(scan->key);
    return store_name_for(CHECKPOINTS_FOLDER, description);
}

static gboolean save_checkpoint(const Scan *scan, GError **error)
{
    g_autofree char *name = checkpoint_name(scan);
    return store_put_record(scan->dump->run->host->state, name, scan->entry, error);
}

static json_t *write_piece(const Scan *scan, const char *label, const Change *change,
                           GError **error)
{
    const Dump *dump = scan->dump;
    json_t *piece =
        piece_write(dump->run->host->staging, dump->sequence, scan->key, label, change, error);
    run_count(dump->run, "dumpBytes", member_u64(piece, "bytes"));
    return piece;
}

/* ---- Partitions ---- */

static gboolean add_piece(const Scan *scan, const Change *change, GError **error)
{
    if (change->len == 0)
        return TRUE;
    if (json_object_get(scan->entry, "pieces") == NULL)
        json_object_set_new(scan->entry, "pieces", json_array());
    json_t *pieces = json_object_get(scan->entry, "pieces");
    g_autofree char *label = g_strdup_printf("%zu", json_array_size(pieces) + 1);
    return json_array_append_new(pieces, write_piece(scan, label, change, error)) == 0;
}

static Key partition_key(const Scan *scan, const char *name)
{
    return (Key){SKEP_OBJECT_PARTITION, scan->key->database, scan->key->table, name, NULL};
}

/* A step needs an image on its side; that of a removal is an empty struct. */
static void add_removal(const Scan *scan, Change *change, const char *name)
{
    g_autoptr(GBytes) empty = g_bytes_new_static("", 1);
    g_autoptr(Key) key = key_new(partition_key(scan, name));
    change_add(change, (Step){.before = {key, empty, NULL}});
    g_tree_remove(scan->baseline, key->partition);
    note_change(scan, TRUE);
}

static void add_objects(Change *change, GTreeNode *first, const GTreeNode *end)
{
    for (GTreeNode *node = first; node != end; node = g_tree_node_next(node))
        change_add(change, (Step){.after = {g_tree_node_key(node), g_tree_node_value(node), NULL}});
}

static void compare_partition(const Scan *scan, ObjectSet *found, const char *name, Change *change)
{
    Key key = partition_key(scan, name);
    const Trace *trace = g_tree_lookup(scan->baseline, name);
    GTreeNode *first = g_tree_lookup_node(found, &key);
    if (first == NULL) {
        if (trace != NULL)
            add_removal(scan, change, name);
        return;
    }
    GTreeNode *end = first;
    guint64 digest = digest_within(&key, &end);
    if (trace == NULL || trace->digest != digest) {
        add_objects(change, first, end);
        note_change(scan, trace != NULL);
        run_count(scan->dump->run, "partitions", 1);
    } else if (!member_flag(scan->entry, "moved")) {
        return;
    }
    baseline_set(scan->baseline, &key, g_tree_node_value(first), digest,
                 member_text(scan->entry, "location"));
}

static gboolean read_range(const Scan *scan, const Names *names, guint start, guint end,
                           GError **error)
{
    g_autoptr(ReadSet) read_set = read_set_new();
    Selector *selector = read_set_select(read_set, *scan->key, PARTS_OF_PARTITION);
    for (guint i = start; i < end; i++)
        selector_add_partition(selector, names->pdata[i]);
    g_autoptr(ObjectSet) found = read_objects(scan->metastore, read_set, error);
    if (found == NULL)
        return FALSE;
    g_autoptr(Change) change = change_new();
    for (guint i = start; i < end; i++)
        compare_partition(scan, found, names->pdata[i], change);
    run_count(scan->dump->run, "partitionsRead", end - start);
    return add_piece(scan, change, error);
}

static gboolean names_have(const Names *names, const char *name)
{
    guint index = names_find(names, name);
    return index < names->len && strcmp(names->pdata[index], name) == 0;
}

static gboolean remove_unlisted(const Scan *scan, const Names *listed, GError **error)
{
    g_autoptr(Names) gone = g_ptr_array_new_with_free_func(g_free);
    FOR_EACH_NODE (node, scan->baseline) {
        if (!names_have(listed, g_tree_node_key(node)))
            g_ptr_array_add(gone, g_strdup(g_tree_node_key(node)));
    }
    guint size = scan->metastore->batch_size * BATCHES_IN_PIECE;
    for (guint start = 0; start < gone->len; start += size) {
        g_autoptr(Change) change = change_new();
        for (guint i = start; i < MIN(start + size, gone->len); i++)
            add_removal(scan, change, gone->pdata[i]);
        if (!add_piece(scan, change, error))
            return FALSE;
    }
    return TRUE;
}

static Names *list_touched(const Scan *scan)
{
    Names *names = g_ptr_array_new_with_free_func(g_free);
    FOR_EACH_ITEM (name, scan->touched) {
        if (json_is_string(name))
            g_ptr_array_add(names, g_strdup(json_string_value(name)));
    }
    return names;
}

/* One that the filter no longer chooses stays in the baseline, so that its drop is carried. */
static Names *choose(const Scan *scan, const Names *listed)
{
    Names *chosen = g_ptr_array_new();
    const char *reached = member_text(scan->entry, "reached");
    FOR_EACH (const char, name, listed) {
        skep_choice choice = filter_choose(scan->dump->run->terms->filter, name);
        Key key = partition_key(scan, name);
        if (choice == SKEP_UNPARSED && member_u64(scan->entry, "round") == 0)
            run_note(scan->dump->run, &key, "unparsed", "its values do not fit datePatterns");
        gboolean may_be_dropped = scan->touched != NULL && g_tree_lookup(scan->baseline, name);
        if ((choice == SKEP_CHOSEN || may_be_dropped) && g_strcmp0(name, reached) > 0)
            g_ptr_array_add(chosen, (char *)name);
    }
    return chosen;
}

static gboolean read_partitions(const Scan *scan, GError **error)
{
    g_autoptr(Names) listed = scan->touched != NULL
                                  ? list_touched(scan)
                                  : list_partitions(scan->metastore, scan->key, error);
    if (listed == NULL || (scan->touched == NULL && !remove_unlisted(scan, listed, error)))
        return FALSE;
    g_autoptr(Names) names = choose(scan, listed);
    guint size = scan->metastore->batch_size * BATCHES_IN_PIECE;
    for (guint start = 0; start < names->len; start += size) {
        guint end = MIN(start + size, names->len);
        if (!read_range(scan, names, start, end, error))
            return FALSE;
        set_text(scan, "reached", names->pdata[end - 1]);
        if ((end < names->len && !save_checkpoint(scan, error)) ||
            !run_goes_on(scan->dump->run, error))
            return FALSE;
    }
    set_text(scan, "reached", NULL);
    return TRUE;
}

/* ---- The object itself: its head ---- */

static gboolean is_selected_parent(const Scan *scan, const Value *row)
{
    Key parent = {SKEP_OBJECT_TABLE, value_field_text(row, FOREIGN_KEY_PARENT_DATABASE),
                  .table = value_field_text(row, FOREIGN_KEY_PARENT_TABLE)};
    return parent.database != NULL &&
           selection_includes(&scan->dump->run->terms->selection, &parent);
}

/* Leaves out the foreign keys whose parents the target will not have. */
static ObjectSet *read_head(const Scan *scan, GError **error)
{
    metastore_forget(scan->metastore);
    g_autoptr(ReadSet) read_set = read_set_new();
    read_set_select(read_set, *scan->key,
                    parts_to_compare(scan->key->kind, FALSE) & ~(guint)PART_INDEXES);
    g_autoptr(ObjectSet) found = read_objects(scan->metastore, read_set, error);
    if (found == NULL)
        return NULL;
    ObjectSet *head = object_set_new();
    FOR_EACH_NODE (node, found) {
        const Key *key = g_tree_node_key(node);
        g_autoptr(Value) constraint =
            key->kind == SKEP_OBJECT_CONSTRAINT ? image_open(g_tree_node_value(node)) : NULL;
        const Value *row = value_at(value_field(constraint, CONSTRAINT_FOREIGN_KEY), 0);
        if (row == NULL || is_selected_parent(scan, row))
            object_set_put(head, *key, g_tree_node_value(node));
    }
    return head;
}

/* Of what no alter changes, so a table that has another was dropped and made again. */
static char *identity_of(const Value *table)
{
    g_autoptr(Value) fixed = fields("ub", value_field_u64(table, TABLE_CREATE_TIME),
                                    table_has_type(table, TABLE_TYPE_VIEW));
    int id = 2;
    FOR_EACH_VALUE (key, value_field(table, TABLE_PARTITION_KEYS))
        value_set_text(fixed, ++id, value_field_text(key, COLUMN_NAME));
    g_autoptr(GBytes) encoded = struct_encode(SKEP_PROTOCOL_COMPACT, fixed);
    skep_bytes bytes = bytes_view(encoded);
    return g_strdup_printf("%016" G_GINT64_MODIFIER "x",
                           (guint64)XXH3_64bits(bytes.data, bytes.size));
}

/* Creation times are whole seconds, so a later table may share the identity of one in that dump. */
static gboolean predates_last_dump(const Scan *scan, const Value *table)
{
    return value_field_u64(table, TABLE_CREATE_TIME) <
           member_u64(scan->dump->last, "createdAt") / 1000;
}

static void follow_table(Scan *scan, const Value *table)
{
    g_autofree char *identity = identity_of(table);
    g_autofree char *location =
        table_has_type(table, TABLE_TYPE_VIEW)
            ? NULL
            : path_normalize(object_data_location(SKEP_OBJECT_TABLE, table));
    if (!member_is(scan->entry, "identity", identity)) {
        begin_whole(scan);
        const json_t *former = scan->earlier == NULL && predates_last_dump(scan, table)
                                   ? g_hash_table_lookup(scan->dump->vanished, identity)
                                   : NULL;
        Key former_key = entry_key(former);
        if (former != NULL)
            json_object_set_new(scan->entry, "renamedFrom", entry_new(&former_key));
    } else if (g_strcmp0(location, member_text(scan->entry, "location")) != 0) {
        json_object_set_new(scan->entry, "moved", json_true());
    }
    if (member_flag(scan->entry, "moved") || !predates_last_dump(scan, table))
        scan->touched = NULL;
    set_text(scan, "identity", identity);
    set_text(scan, "location", location);
}

static const char *obstacle_of(const Value *table)
{
    if (table_is_acid(table))
        return "it is a transactional (ACID) table, whose files mean nothing without the source's "
               "transactions";
    return table_has_type(table, TABLE_TYPE_INDEX) ? "it holds an index; build that at the target"
                                                   : NULL;
}

/* Leaves "round" out of the entry if there is nothing to dump. */
static gboolean read_round(Scan *scan, ObjectSet *head, GError **error)
{
    g_autoptr(Value) object = object_set_open(head, *scan->key);
    gboolean is_table = scan->key->kind == SKEP_OBJECT_TABLE;
    const char *obstacle = is_table ? obstacle_of(object) : NULL;
    if (object == NULL || obstacle != NULL) {
        begin_anew(scan, object == NULL ? "gone" : "skipped");
        set_text(scan, "reason", obstacle);
        return TRUE;
    }
    if (is_table)
        follow_table(scan, object);
    GTreeNode *first = g_tree_node_first(head);
    g_autofree char *digest =
        g_strdup_printf("%016" G_GINT64_MODIFIER "x", digest_within(scan->key, &first));
    if (!member_is(scan->entry, "digest", digest))
        note_change(scan, TRUE);
    set_text(scan, "digest", digest);
    return !is_table || read_partitions(scan, error);
}

static gboolean write_head(const Scan *scan, ObjectSet *head, GError **error)
{
    g_autoptr(Change) change = change_new();
    add_objects(change, g_tree_node_first(head), NULL);
    json_object_set(scan->entry, "follows", json_object_get(scan->entry, "changedIn"));
    set_text(scan, "changedIn", member_text(scan->dump->manifest, "id"));
    return json_object_set_new(scan->entry, "head", write_piece(scan, "head", change, error)) == 0;
}

static gboolean has_pieces(const json_t *entry)
{
    return member_is(entry, "state", "whole") || member_is(entry, "state", "changed");
}

static gboolean read_until_settled(Scan *scan, GError **error)
{
    for (;;) {
        g_autoptr(ObjectSet) head = read_head(scan, error);
        if (head == NULL || !read_round(scan, head, error))
            return FALSE;
        if (!has_pieces(scan->entry))
            return TRUE;
        gboolean is_settled =
            !member_flag(scan->entry, "disturbed") || scan->key->kind != SKEP_OBJECT_TABLE;
        guint64 rounds = member_u64(scan->entry, "round") + 1;
        if (!is_settled && rounds >= MAX_ROUNDS)
            run_note(scan->dump->run, scan->key, "unsettled",
                     "it was altered during every reading, so its parts are of different moments; "
                     "the next dump carries the rest");
        if (is_settled || rounds >= MAX_ROUNDS)
            return write_head(scan, head, error);
        member_set_u64(scan->entry, "round", rounds);
        json_object_del(scan->entry, "disturbed");
    }
}

/* ---- Beginning and ending ---- */

static gboolean load_baseline(Scan *scan, GError **error)
{
    const char *saved_by = member_text(scan->entry, "baseline");
    if (saved_by == NULL) {
        scan->baseline = baseline_new();
        return TRUE;
    }
    return baseline_load(&scan->baseline, scan->dump->run->host->state, scan->key, saved_by, error);
}

/* Drops the baseline if a piece that the checkpoint counts on is no longer whole. */
static void follow_pieces(Scan *scan)
{
    FOR_EACH_ITEM (piece, json_object_get(scan->entry, "pieces")) {
        g_autoptr(Change) change = piece_read(scan->dump->run->host->staging, scan->dump->sequence,
                                              piece, scan->key, NULL);
        if (change == NULL || scan->baseline == NULL) {
            g_clear_pointer(&scan->baseline, g_tree_unref);
            return;
        }
        baseline_follow(scan->baseline, change, member_text(scan->entry, "location"));
    }
}

static gboolean pieces_are_whole(const Scan *scan)
{
    const Dump *dump = scan->dump;
    g_autoptr(json_t) pieces = json_pack("[O*]", json_object_get(scan->entry, "head"));
    json_array_extend(pieces, json_object_get(scan->entry, "pieces"));
    FOR_EACH_ITEM (piece, pieces) {
        g_autoptr(GBytes) bytes =
            piece_fetch(dump->run->host->staging, dump->sequence, piece, NULL);
        if (bytes == NULL)
            return FALSE;
    }
    return TRUE;
}

/* Whether all writes to the table since the last dump are known, and there were none. */
static gboolean consult_journal(Scan *scan)
{
    const skep_dump_host *host = scan->dump->run->host;
    const Key *key = scan->key;
    if (scan->dump->touched == NULL || key->kind != SKEP_OBJECT_TABLE ||
        !ruleset_matches_name(host->rules, host->zone, key->database, key->table))
        return FALSE;
    const json_t *touched = g_tree_lookup(scan->dump->touched, key);
    scan->touched = json_object_get(touched, "partitions");
    return touched == NULL;
}

static gboolean save_baseline(const Scan *scan, GError **error)
{
    g_autoptr(GTree) locations = g_tree_new_full(compare_strings, NULL, NULL, NULL);
    if (member_text(scan->entry, "location") != NULL)
        g_tree_insert(locations, (char *)member_text(scan->entry, "location"), NULL);
    FOR_EACH_NODE (node, scan->baseline) {
        const Trace *trace = g_tree_node_value(node);
        if (trace->outside != NULL)
            g_tree_insert(locations, trace->outside, NULL);
    }
    json_t *list = json_array();
    FOR_EACH_NODE (node, locations)
        json_array_append_new(list, json_text(g_tree_node_key(node)));
    json_object_set_new(scan->entry, "locations", list);
    const char *id =
        g_tree_nnodes(scan->baseline) > 0 ? member_text(scan->dump->manifest, "id") : NULL;
    set_text(scan, "baseline", id);
    return id == NULL ||
           baseline_save(scan->baseline, scan->dump->run->host->state, scan->key, id, error);
}

static gboolean dump_metadata(Scan *scan, GError **error)
{
    g_autofree char *name = checkpoint_name(scan);
    if (!store_find_record(scan->dump->run->host->state, name, &scan->entry, error))
        return FALSE;
    gboolean is_done = scan->entry != NULL && json_object_get(scan->entry, "reached") == NULL;
    if (is_done && pieces_are_whole(scan))
        return TRUE;
    gboolean is_known = member_text(scan->earlier, "digest") != NULL &&
                        g_tree_lookup(scan->dump->wanted, scan->key) == NULL;
    if (scan->entry == NULL && is_known) {
        begin_anew(scan, "unchanged");
        inherit(scan);
        if (!member_is(scan->earlier, "state", "failed") && consult_journal(scan))
            return TRUE;
    }
    if (scan->entry != NULL && !is_done && !load_baseline(scan, error))
        return FALSE;
    follow_pieces(scan);
    if (scan->baseline == NULL)
        begin_whole(scan);
    if (!read_until_settled(scan, error))
        return FALSE;
    json_object_del(scan->entry, "round");
    json_object_del(scan->entry, "disturbed");
    json_object_del(scan->entry, "moved");
    return (!has_pieces(scan->entry) || save_baseline(scan, error)) && save_checkpoint(scan, error);
}

/* After the metadata, so that every partition in the dump has its files. */
static gboolean stage_files(const Scan *scan, GError **error)
{
    Run *run = scan->dump->run;
    if (run_has_option(run, "metadataOnly") || run_has_option(run, "direct"))
        return TRUE;
    json_t *filled = json_object();
    json_object_set_new(scan->entry, "staged", filled);
    FOR_EACH_ITEM (location, json_object_get(scan->entry, "locations")) {
        g_autofree char *staged = store_name_for(FILES_FOLDER, json_string_value(location));
        Copied copied = COPIED_NO_FILES;
        if (!run_copy_files(run, json_string_value(location), staged, &copied, error))
            return FALSE;
        if (copied != COPIED_NO_FILES)
            json_object_set_new(filled, json_string_value(location), json_true());
    }
    return TRUE;
}

gboolean scan_entry(void *context, Metastore *metastore, json_t *entry, GError **error)
{
    const Dump *dump = context;
    g_auto(Scan) scan = {.dump = dump, .metastore = metastore, .key = key_new(entry_key(entry))};
    scan.earlier = g_tree_lookup(dump->earlier, scan.key);
    gboolean is_dumped = dump_metadata(&scan, error) && stage_files(&scan, error);
    if (!is_dumped) {
        begin_anew(&scan, "failed");
        inherit(&scan);
        set_text(&scan, "reason", (*error)->message);
    } else if (member_is(scan.entry, "state", "skipped")) {
        run_note(dump->run, scan.key, "skipped", member_text(scan.entry, "reason"));
    } else if (!member_is(scan.entry, "state", "gone")) {
        run_count(dump->run, member_text(scan.entry, "state"), 1);
    }
    json_object_update(entry, scan.entry);
    return is_dumped;
}
