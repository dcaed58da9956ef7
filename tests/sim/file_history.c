/* Follows each table's file through every call, and fails a wrong deletion or move. */
#include "file_history.h"

#include <string.h>

#include "model/call.h"
#include "plan.h"

/* One object's file, on each file system. */
typedef struct {
    char *paths[MAX_ZONES]; /* NULL before it is written and after it is deleted. */
    guint written;          /* These two are masks of file systems. */
    guint deleted_by_client;
    gboolean abandoned;   /* A client's own call parted the object from its file. */
    guint swept;          /* The file systems on which a client moved it while no object had it. */
    guint excused;        /* The file systems on which it may end late. */
    guint missed;         /* Those whose zone skipped over a move of it. */
    gboolean is_untagged; /* A client's alteration from an older read took its object's tag. */
    gboolean is_revived;  /* Such an alteration, or a late call, gave its tag to another. */
    guint owed_by; /* The zones whose client's drop would have deleted it, had it been so sent. */
    const ClientWrite *author;
    const ClientWrite *last_mover; /* NULL if an engine was. */
    gboolean moved_unseen;         /* No object of that zone's had it where it then was. */
    gboolean was_in_use;           /* These three tell how the call under way found it. */
    gboolean was_late;
    guint old_location;    /* As a hash. */
    gboolean is_adrift;    /* That call moved it, and its object has not been seen since. */
    gboolean may_lose_tag; /* That call is a client's alteration, and likewise. */
} Record;

/* A directory that a client's call moved into place. */
typedef struct {
    const ClientWrite *write;
    char directory[];
} Arrival;

struct FileHistory {
    GPtrArray *arrivals;
    Scheduler *scheduler;
    gboolean shared;
    GHashTable *records;     /* By tag. */
    GHashTable *moves;       /* What clients' calls moved, and so what the engine may move. */
    Landing landing;         /* The call under way. */
    gboolean is_overwriting; /* It sends a whole object back, and may be published. */
    gboolean is_dropping_table;
    GPtrArray *spared; /* The folders that it would delete, if it is such a drop; or NULL. */
    char *spared_database;
};

typedef void (*Visit)(FileHistory *file_history, const char *tag, const Value *object,
                      gboolean replicated);

static void free_record(void *data)
{
    Record *record = data;
    for (guint i = 0; i < MAX_ZONES; i++)
        g_free(record->paths[i]);
    g_free(record);
}

FileHistory *file_history_new(Scheduler *scheduler, gboolean shared_storage)
{
    FileHistory *file_history = g_new(FileHistory, 1);
    *file_history = (FileHistory){
        .scheduler = scheduler,
        .shared = shared_storage,
        .arrivals = g_ptr_array_new_with_free_func(g_free),
        .records = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, free_record),
        .moves = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
    };
    return file_history;
}

void file_history_free(FileHistory *file_history)
{
    g_hash_table_unref(file_history->records);
    g_hash_table_unref(file_history->moves);
    g_ptr_array_unref(file_history->arrivals);
    g_free(file_history);
}

static guint storage(const FileHistory *file_history)
{
    return file_history->shared ? 0 : file_history->landing.zone;
}

static Record *record_of(FileHistory *file_history, const char *tag)
{
    if (!g_hash_table_contains(file_history->records, tag))
        g_hash_table_insert(file_history->records, g_strdup(tag), g_new0(Record, 1));
    return g_hash_table_lookup(file_history->records, tag);
}

/* A move that any zone may repeat, or with a zone's name, one that it may make to undo its own. */
static char *name_move(const FileHistory *file_history, const char *zone, const char *tag,
                       const char *to)
{
    return g_strjoin(" ", zone, tag, to + strlen(file_history->landing.model->warehouse), NULL);
}

static gboolean engine_may(FileHistory *file_history, const char *tag, const char *to)
{
    const Record *record = record_of(file_history, tag);
    /* What an undone write or a spared drop left in a directory goes where the directory goes. */
    gboolean undone_author =
        record->author != NULL && !client_write_is_acknowledged(record->author);
    gboolean is_litter = !record->was_in_use &&
                         (undone_author || record->deleted_by_client != 0 || record->is_untagged);
    /* So does a file of no object's, which a client's call has moved along in any zone. */
    is_litter |= !record->was_in_use && record->swept != 0;
    /*
     * And that of a late partition, if its table's drop is applied before it is undone; or of an
     * undone table, whose folder a client's alteration has given to the table that is dropped.
     */
    is_litter |=
        file_history->is_dropping_table && undone_author &&
        (record->is_revived || g_str_has_prefix(record->author->statement, "add-partitions")) &&
        record->written == 1U << storage(file_history);
    if (!file_history->shared &&
        (record->abandoned || is_litter || (record->missed & (1U << storage(file_history)))))
        return TRUE;
    if (to == NULL)
        return !file_history->shared && record->deleted_by_client != 0;
    g_autofree char *repeat = name_move(file_history, "", tag, to);
    g_autofree char *undo = name_move(file_history, file_history->landing.zone_name, tag, to);
    const ClientWrite *undone = g_hash_table_lookup(file_history->moves, undo);
    return (!file_history->shared && g_hash_table_contains(file_history->moves, repeat)) ||
           (undone != NULL && !client_write_is_acknowledged(undone));
}

/*
 * A limit: when a zone moves a directory back, it takes along what other zones' clients have put
 * there since its claim expired. On any storage, it takes the undone write's own file.
 */
static gboolean lies_in_undone_move(const FileHistory *file_history, const Record *record,
                                    const char *path)
{
    FOR_EACH (const Arrival, arrival, file_history->arrivals) {
        if (arrival->write->zone == file_history->landing.zone &&
            !client_write_is_acknowledged(arrival->write) &&
            files_within(path, arrival->directory) &&
            (file_history->shared || record->author == arrival->write))
            return TRUE;
    }
    return FALSE;
}

static void note_arrival(FileHistory *file_history, const char *path)
{
    Arrival *arrival = g_malloc(sizeof(Arrival) + strlen(path) + 1);
    arrival->write = file_history->landing.write;
    g_strlcpy(arrival->directory, path, (gsize)(strrchr(path, '/') - path) + 1);
    g_ptr_array_add(file_history->arrivals, arrival);
}

void file_history_file_moved(void *context, const char *tag, const char *from, const char *to)
{
    FileHistory *file_history = context;
    const Landing *landing = &file_history->landing;
    Record *record = record_of(file_history, tag);
    scheduler_note(file_history->scheduler, landing->zone_name, "    file %s: %s", from,
                   to ? to : "deleted");
    /* A limit: a replica's own unanswered call may land on what has since taken the name. */
    record->abandoned |= landing->write == NULL && landing->late && !file_history->shared &&
                         !engine_may(file_history, tag, to);
    record->is_adrift = landing->write != NULL && to != NULL && record->was_in_use;
    if (to == NULL && (record->owed_by & (1U << landing->zone)) != 0)
        record->deleted_by_client |= 1U << storage(file_history);
    else if (landing->write == NULL && to != NULL &&
             lies_in_undone_move(file_history, record, from))
        record->abandoned |= !engine_may(file_history, tag, to);
    else if (landing->write == NULL && !engine_may(file_history, tag, to))
        scheduler_fail(file_history->scheduler, "promise 6: %s's engine %s %s", landing->zone_name,
                       to == NULL ? "deleted" : "moved", from);
    if (to == NULL && landing->write != NULL)
        record->deleted_by_client |= 1U << storage(file_history);
    if (to != NULL && landing->write != NULL) {
        note_arrival(file_history, to);
        record->swept |= record->was_in_use ? 0 : 1U << storage(file_history);
        g_hash_table_add(file_history->moves, name_move(file_history, "", tag, to));
        g_hash_table_replace(file_history->moves,
                             name_move(file_history, landing->zone_name, tag, from),
                             (void *)landing->write);
    }
    record->moved_unseen = !record->was_in_use || record->was_late;
    record->last_mover = to != NULL ? landing->write : NULL;
    g_free(record->paths[storage(file_history)]);
    record->paths[storage(file_history)] = g_strdup(to);
}

static void visit_object(FileHistory *file_history, Visit visit, const Stored *stored,
                         gboolean replicated)
{
    const char *tag = value_lookup_text(model_parameters(stored->value), TAG_PARAMETER);
    if (tag != NULL && model_location(stored->value) != NULL)
        visit(file_history, tag, stored->value, replicated);
    FOR_EACH_NODE (node, stored->children)
        visit_object(file_history, visit, g_tree_node_value(node), replicated);
}

static void visit_all(FileHistory *file_history, Visit visit)
{
    FOR_EACH_NODE (database, file_history->landing.model->databases) {
        gboolean replicated = strcmp(g_tree_node_key(database), HOME_DATABASE) != 0;
        FOR_EACH_NODE (table, ((const Stored *)g_tree_node_value(database))->children)
            visit_object(file_history, visit, g_tree_node_value(table), replicated);
    }
}

static gboolean is_late(const FileHistory *file_history, const Record *record, const Value *object)
{
    const char *path = record->paths[storage(file_history)];
    return path == NULL || !files_within(path, model_location(object));
}

static void note_late(FileHistory *file_history, const char *tag, const Value *object,
                      G_GNUC_UNUSED gboolean replicated)
{
    Record *record = record_of(file_history, tag);
    record->may_lose_tag = file_history->is_overwriting;
    record->was_in_use = TRUE;
    record->old_location = g_str_hash(model_location(object));
    record->was_late = is_late(file_history, record, object);
}

static void update_record(FileHistory *file_history, const char *tag, const Value *object,
                          gboolean replicated)
{
    Record *record = record_of(file_history, tag);
    Files *files = file_history->landing.model->files;
    gboolean by_client = file_history->landing.write != NULL;
    guint bit = 1U << storage(file_history);
    record->is_adrift = record->may_lose_tag = FALSE;
    record->is_revived |= (file_history->is_overwriting || file_history->landing.amid_write) &&
                          !record->was_in_use && record->written != 0;
    if (!(record->written & bit) && (by_client || !file_history->shared) &&
        files_exist(files, model_location(object))) {
        record->author = record->written == 0 ? file_history->landing.write : record->author;
        record->written |= bit;
        record->paths[storage(file_history)] = g_strconcat(model_location(object), "/", tag, NULL);
        files_write(files, record->paths[storage(file_history)], tag);
    }
    gboolean is_news =
        !record->was_late || record->old_location != g_str_hash(model_location(object));
    if (!replicated || (by_client && is_news && is_late(file_history, record, object)))
        record->abandoned = TRUE;
}

static void close_last_call(G_GNUC_UNUSED void *tag, void *data, G_GNUC_UNUSED void *unused)
{
    Record *record = data;
    record->abandoned |= record->is_adrift;
    record->is_untagged |= record->may_lose_tag;
    record->was_in_use = record->was_late = record->is_adrift = record->may_lose_tag = FALSE;
}

static void list_managed_folders(GPtrArray *folders, const Stored *stored)
{
    const char *external = value_lookup_text(model_parameters(stored->value), "EXTERNAL");
    if (external != NULL || model_location(stored->value) == NULL)
        return;
    g_ptr_array_add(folders, g_strdup(model_location(stored->value)));
    FOR_EACH_NODE (node, stored->children)
        list_managed_folders(folders, g_tree_node_value(node));
}

static void begin_sparing_drop(FileHistory *file_history, const Message *request)
{
    const ClientWrite *write = file_history->landing.write;
    if (write == NULL || strcmp(request->method, "drop_database") != 0 ||
        value_field_integer(request->body, 2) == value_field_integer(write->request->body, 2))
        return;
    const char *name = value_field_text(request->body, 1);
    const Stored *database = model_database(file_history->landing.model, name);
    if (database == NULL)
        return;
    file_history->spared_database = g_strdup(name);
    file_history->spared = g_ptr_array_new_with_free_func(g_free);
    g_ptr_array_add(file_history->spared, g_strdup(value_field_text(database->value, DB_LOCATION)));
    FOR_EACH_NODE (node, database->children)
        list_managed_folders(file_history->spared, g_tree_node_value(node));
}

/* The zone's engine may then delete the files that are there now, and no later ones. */
static void end_sparing_drop(FileHistory *file_history)
{
    g_autoptr(GPtrArray) folders = g_steal_pointer(&file_history->spared);
    g_autofree char *name = g_steal_pointer(&file_history->spared_database);
    if (folders == NULL || model_database(file_history->landing.model, name) != NULL)
        return;
    GHashTableIter each;
    g_hash_table_iter_init(&each, file_history->records);
    for (Record *record = NULL; g_hash_table_iter_next(&each, NULL, (void **)&record);) {
        FOR_EACH (const char, folder, folders) {
            if (record->paths[0] != NULL && files_within(record->paths[0], folder))
                record->owed_by |= 1U << file_history->landing.zone;
        }
    }
}

void file_history_begin(FileHistory *file_history, const Landing *landing, const Message *request)
{
    file_history->landing = *landing;
    file_history->is_overwriting = (landing->write != NULL || landing->amid_write) &&
                                   (g_str_has_prefix(request->method, "alter_") ||
                                    g_str_has_prefix(request->method, "rename_"));
    file_history->is_dropping_table = g_str_has_prefix(request->method, "drop_table");
    g_hash_table_foreach(file_history->records, close_last_call, NULL);
    visit_all(file_history, note_late);
    begin_sparing_drop(file_history, request);
    if (landing->write == NULL && strcmp(request->method, "drop_database") == 0 &&
        (value_field_integer(request->body, 2) || value_field_integer(request->body, 3))) {
        scheduler_fail(file_history->scheduler,
                       "promise 6: %s's engine drops a database with what it holds",
                       landing->zone_name);
    }
}

/*
 * A limit: on separate storage, a replica that already has the destination directory renames the
 * metadata alone, and its files stay where they were.
 */
static void excuse_blocked(FileHistory *file_history, const char *directory)
{
    GHashTableIter each;
    g_hash_table_iter_init(&each, file_history->records);
    for (Record *record = NULL; g_hash_table_iter_next(&each, NULL, (void **)&record);) {
        const char *path = record->paths[storage(file_history)];
        record->abandoned |= path != NULL && files_within(path, directory);
    }
}

void file_history_end(FileHistory *file_history)
{
    g_autofree char *blocked = files_take_blocked(file_history->landing.model->files);
    if (blocked != NULL && file_history->landing.write == NULL && !file_history->shared)
        excuse_blocked(file_history, blocked);
    end_sparing_drop(file_history);
    visit_all(file_history, update_record);
}

void file_history_excuse_within(FileHistory *file_history, guint zone, const char *directory)
{
    guint system = file_history->shared ? 0 : zone;
    GHashTableIter each;
    g_hash_table_iter_init(&each, file_history->records);
    for (Record *record = NULL; g_hash_table_iter_next(&each, NULL, (void **)&record);) {
        if (record->paths[system] != NULL && files_within(record->paths[system], directory))
            record->excused |= 1U << system;
    }
}

static const char *below_root(const char *path)
{
    return strchr(path + strlen("file:/"), '/');
}

gboolean file_history_excuse_missed_moves(FileHistory *file_history, guint zone)
{
    gboolean has_any = FALSE;
    GHashTableIter each;
    g_hash_table_iter_init(&each, file_history->records);
    for (Record *record = NULL; g_hash_table_iter_next(&each, NULL, (void **)&record);) {
        const char *own = record->paths[zone];
        for (guint other = 0; !file_history->shared && own != NULL && other < MAX_ZONES; other++) {
            const char *path = record->paths[other];
            if (path != NULL && strcmp(below_root(path), below_root(own)) != 0) {
                record->missed |= 1U << zone;
                has_any = TRUE;
            }
        }
    }
    return has_any;
}

gboolean file_history_excuse_unacknowledged(FileHistory *file_history, guint zone,
                                            gboolean if_exchanged_unseen)
{
    gboolean has_any = FALSE;
    GHashTableIter each;
    g_hash_table_iter_init(&each, file_history->records);
    for (Record *record = NULL; g_hash_table_iter_next(&each, NULL, (void **)&record);) {
        const ClientWrite *mover = record->last_mover;
        if (mover != NULL && mover->zone == zone && !client_write_is_acknowledged(mover) &&
            (!if_exchanged_unseen ||
             (record->moved_unseen && g_str_has_prefix(mover->statement, "exchange")))) {
            record->excused |= 1U << (file_history->shared ? 0 : zone);
            has_any = TRUE;
        }
    }
    return has_any;
}

static void check_in_place(FileHistory *file_history, const char *tag, const Value *object,
                           G_GNUC_UNUSED gboolean replicated)
{
    const Record *record = record_of(file_history, tag);
    guint bit = 1U << storage(file_history);
    if (record->abandoned || !(record->written & bit) ||
        ((record->deleted_by_client | record->excused | record->missed) & bit) ||
        !is_late(file_history, record, object))
        return;
    const char *path = record->paths[storage(file_history)];
    if (record->is_revived && (path == NULL || (record->swept & bit)))
        return; /* It went with its own object, or with a client's call once that had gone. */
    scheduler_fail(
        file_history->scheduler, "promise 6: zone%u looks for the file %s in %s, but it is %s",
        file_history->landing.zone + 1, tag, model_location(object), path ? path : "deleted");
}

void file_history_verify(FileHistory *file_history, guint zone, const Model *model)
{
    file_history->landing = (Landing){.zone = zone, .model = model};
    visit_all(file_history, check_in_place);
}
