/* Implements skep_storage over the model file systems, and holds the library to its contract. */
#include "store.h"

#include <string.h>

#include "process.h"

#define AWAY "the model's store failed"
#define ABSENT "no such file"

typedef char Stamp[24];

/* What a store says of one entry. */
typedef struct {
    skep_file file;
    Stamp version, tag;
} Description;

static Zone *owner_of(const Process *process, const char *location)
{
    World *world = process->zone->world;
    for (guint i = 0; i < world->plan.zones; i++) {
        if (files_within(location, world->zones[i].model->warehouse))
            return &world->zones[i];
    }
    scheduler_fail(&world->scheduler, "contract: %s reaches for %s, which is under no root",
                   process->zone->name, location);
    return process->zone;
}

static Files *own_files(const Process *process, const char *location)
{
    if (owner_of(process, location) != process->zone)
        scheduler_fail(scheduler_of(process->zone), "promise 12: %s changes %s",
                       process->zone->name, location);
    return process->zone->model->files;
}

static StoreKind kind_of(const Zone *zone)
{
    return zone->world->plan.stores[zone->index];
}

static void describe(const Zone *owner, const char *name, const FileEntry *entry, Description *to)
{
    *to = (Description){.file = {sizeof(skep_file), name, .version = to->version, .tag = to->tag,
                                 .is_folder = entry == NULL}};
    if (entry == NULL)
        return;
    to->file.bytes = strlen(entry->content);
    to->file.modified_ms = 1700000000000 + entry->serial;
    g_snprintf(to->version, sizeof to->version, "v%u", entry->serial);
    if (kind_of(owner) == STORE_HDFS)
        g_snprintf(to->tag, sizeof to->tag, "t%u", entry->serial);
    else
        g_snprintf(to->tag, sizeof to->tag, "e%08x", g_str_hash(entry->content));
}

/* Lets the time of one request, or of its answer, pass. Tells whether it gets through. */
static gboolean travel(Process *process, const char *location)
{
    Scheduler *scheduler = scheduler_of(process->zone);
    const Plan *plan = &process->zone->world->plan;
    guint most = scheduler_chance(scheduler, plan->faults.store_slow) ? 5000 : plan->latency;
    if (!process_sleep(process, scheduler_between(scheduler, 0, most)))
        return FALSE;
    if (owner_of(process, location)->store_down_until <= scheduler->now &&
        !scheduler_chance(scheduler, plan->faults.store_failed))
        return TRUE;
    scheduler_note(scheduler, process->zone->name, "STORE FAILS at %s", location);
    return FALSE;
}

static void tell(skep_result_fn result, void *argument, skep_status status)
{
    const char *reason = status == SKEP_OK ? "" : status == SKEP_NOT_FOUND ? ABSENT : AWAY;
    result(argument, status, (skep_bytes){reason, strlen(reason)});
}

static void note_change(const Process *process, const char *verb, const char *from, const char *to)
{
    Zone *zone = process->zone;
    scheduler_note(scheduler_of(zone), zone->name, "store %s %s%s%s", verb, from,
                   to != NULL ? " to " : "", to ?: "");
    zone_has_changed(zone);
}

/* ---- Reading ---- */

/* It goes by name, as S3 does, and time may pass between any two entries. */
static skep_status list_folder(Process *process, const char *location, skep_file_fn take,
                               void *argument)
{
    const Zone *owner = owner_of(process, location);
    g_autofree char *prefix = g_strconcat(location, "/", NULL);
    g_autofree char *last = g_strdup(prefix);
    for (;;) {
        GTreeNode *node = g_tree_upper_bound(files_entries(owner->model->files), last);
        if (node == NULL || !g_str_has_prefix(g_tree_node_key(node), prefix))
            return SKEP_OK;
        g_free(last);
        last = g_strdup(g_tree_node_key(node));
        Description description;
        describe(owner, last + strlen(prefix), g_tree_node_value(node), &description);
        take(argument, &description.file);
        if (!scheduler_chance(scheduler_of(owner), owner->world->plan.faults.listing_paged))
            continue;
        process->zone->open_listings++;
        gboolean goes_on = travel(process, location);
        process->zone->open_listings--;
        if (!goes_on)
            return SKEP_UNAVAILABLE;
    }
}

static skep_status try_listing(Process *process, const char *location, skep_file_fn take,
                               void *argument)
{
    const Zone *owner = owner_of(process, location);
    if (!travel(process, location))
        return SKEP_UNAVAILABLE;
    scheduler_note(scheduler_of(owner), process->zone->name, "store lists %s", location);
    const FileEntry *entry = files_find(owner->model->files, location);
    if (entry == NULL)
        return files_exist(owner->model->files, location)
                   ? list_folder(process, location, take, argument)
                   : SKEP_NOT_FOUND;
    Description description;
    describe(owner, "", entry, &description);
    take(argument, &description.file);
    return SKEP_OK;
}

static void list(void *context, const char *location, skep_file_fn take, skep_result_fn result,
                 void *argument)
{
    skep_status status = try_listing(context, location, take, argument);
    tell(result, argument, travel(context, location) ? status : SKEP_UNAVAILABLE);
}

static void read_file(void *context, const char *location, uint64_t offset, size_t length,
                      skep_result_fn result, void *argument)
{
    gboolean arrives = travel(context, location);
    const FileEntry *entry = files_find(owner_of(context, location)->model->files, location);
    if (!arrives || entry == NULL) {
        tell(result, argument, arrives ? SKEP_NOT_FOUND : SKEP_UNAVAILABLE);
        return;
    }
    const char *start = entry->content + MIN(offset, strlen(entry->content));
    result(argument, SKEP_OK, (skep_bytes){start, MIN(length, strlen(start))});
}

/* ---- Copying and moving ---- */

static const FileEntry *find_source(const Process *process, const skep_transfer *transfer)
{
    const Zone *owner = owner_of(process, transfer->from);
    const FileEntry *entry = files_find(owner->model->files, transfer->from);
    Description source;
    describe(owner, "", entry, &source);
    return entry != NULL && source.file.bytes == transfer->bytes &&
                   (transfer->tag == NULL || strcmp(transfer->tag, source.tag) == 0)
               ? entry
               : NULL;
}

static skep_status copy_one(Process *process, const skep_transfer *transfer)
{
    Files *files = own_files(process, transfer->to);
    const FileEntry *target = files_find(files, transfer->to);
    if (target != NULL && strlen(target->content) == transfer->bytes)
        return SKEP_OK;
    if (!travel(process, transfer->from))
        return SKEP_UNAVAILABLE;
    const FileEntry *source = find_source(process, transfer);
    if (source == NULL)
        return SKEP_NOT_FOUND;
    files_write_as(files, transfer->to, source->content, source->author);
    process->zone->copied_files++;
    note_change(process, "copies", transfer->from, transfer->to);
    return SKEP_OK;
}

/*
 * A copy and a removal for each file. Both name the version, as S3's conditional requests do, so
 * neither replaces or removes what a client has written meanwhile.
 */
static skep_status move_object(Process *process, const char *from, const char *to)
{
    Files *files = process->zone->model->files;
    const FileEntry *entry = files_find(files, from);
    if (entry == NULL || files_exist(files, to))
        return entry == NULL ? SKEP_NOT_FOUND : SKEP_CONFLICT;
    guint serial = entry->serial;
    files_write_as(files, to, entry->content, entry->author);
    note_change(process, "begins to move", from, to);
    if (!travel(process, from))
        return SKEP_UNAVAILABLE;
    entry = files_find(files, from);
    if (entry != NULL && entry->serial == serial)
        files_delete(files, from);
    note_change(process, "has moved", from, NULL);
    return SKEP_OK;
}

static skep_status move_objects(Process *process, const char *from, const char *to)
{
    Files *files = process->zone->model->files;
    g_autoptr(GPtrArray) paths = files_list(files, from);
    FOR_EACH (const char, path, paths) {
        g_autofree char *target = g_strconcat(to, path + strlen(from), NULL);
        skep_status status = SKEP_OK;
        if (files_find(files, path) != NULL)
            status = move_object(process, path, target);
        else if (files_exist(files, path))
            files_make_directory(files, target);
        if (status != SKEP_OK)
            return SKEP_UNAVAILABLE;
    }
    for (guint i = paths->len; i-- > 0;) {
        if (files_find(files, paths->pdata[i]) == NULL)
            files_delete_if_empty(files, paths->pdata[i]);
    }
    return SKEP_OK;
}

static skep_status move_one(Process *process, const skep_transfer *transfer)
{
    own_files(process, transfer->from);
    Files *files = own_files(process, transfer->to);
    if (!files_exist(files, transfer->from))
        return SKEP_NOT_FOUND;
    if (files_exist(files, transfer->to))
        return SKEP_CONFLICT;
    if (kind_of(process->zone) == STORE_S3)
        return (files_find(files, transfer->from) != NULL ? move_object : move_objects)(
            process, transfer->from, transfer->to);
    files_move(files, transfer->from, transfer->to);
    note_change(process, "moves", transfer->from, transfer->to);
    return SKEP_OK;
}

typedef skep_status TransferOne(Process *process, const skep_transfer *transfer);

static void transfer_all(Process *process, TransferOne *make, const skep_transfer *const *transfers,
                         size_t count, skep_transferred_fn done, void *argument)
{
    const Zone *zone = process->zone;
    guint first = count == 0 ? 0 : scheduler_between(scheduler_of(zone), 0, (guint)count - 1);
    for (size_t i = 0; i < count; i++) {
        size_t index = (first + i) % count;
        const skep_transfer *transfer = transfers[index];
        skep_status status =
            travel(process, transfer->to) ? make(process, transfer) : SKEP_UNAVAILABLE;
        /* A client may have removed it already, between the two halves of a move. */
        if (status == SKEP_OK && !files_exist(zone->model->files, transfer->to))
            status = SKEP_UNAVAILABLE;
        Description made;
        describe(zone, "", files_find(zone->model->files, transfer->to), &made);
        if (!travel(process, transfer->to))
            status = SKEP_UNAVAILABLE;
        done(argument, index, status, status == SKEP_OK ? &made.file : NULL,
             status == SKEP_OK          ? NULL
             : status == SKEP_NOT_FOUND ? ABSENT
             : status == SKEP_CONFLICT  ? "the name is taken"
                                        : AWAY);
    }
}

static void copy(void *context, const skep_transfer *const *transfers, size_t count,
                 G_GNUC_UNUSED uint32_t flags, skep_transferred_fn done, void *argument)
{
    transfer_all(context, copy_one, transfers, count, done, argument);
}

static void move(void *context, const skep_transfer *const *transfers, size_t count,
                 skep_transferred_fn done, void *argument)
{
    transfer_all(context, move_one, transfers, count, done, argument);
}

/* ---- Making and removing ---- */

static void make_folder(void *context, const char *location, G_GNUC_UNUSED const char *model,
                        skep_result_fn result, void *argument)
{
    gboolean arrives = travel(context, location);
    if (arrives && files_make_directory(own_files(context, location), location))
        note_change(context, "makes", location, NULL);
    tell(result, argument, arrives && travel(context, location) ? SKEP_OK : SKEP_UNAVAILABLE);
}

static skep_status try_removal(Process *process, const char *location, guint32 flags)
{
    Files *files = own_files(process, location);
    gsize bytes = 0;
    if (!travel(process, location))
        return SKEP_UNAVAILABLE;
    guint count = files_measure(files, location, &bytes);
    if (count > 0 && (flags & SKEP_REMOVE_EMPTY) != 0)
        return SKEP_CONFLICT;
    if (count > 0 && strstr(location, "/_skep/") == NULL && !g_str_has_suffix(location, ".crc"))
        scheduler_fail(scheduler_of(process->zone), "promise 12: %s removes %s for good",
                       process->zone->name, location);
    files_delete(files, location);
    note_change(process, "removes", location, NULL);
    return travel(process, location) ? SKEP_OK : SKEP_UNAVAILABLE;
}

static void remove_location(void *context, const char *location, uint32_t flags,
                            skep_result_fn result, void *argument)
{
    tell(result, argument, try_removal(context, location, flags));
}

/* ---- The index ---- */

static gboolean reach_index(Process *process)
{
    Scheduler *scheduler = scheduler_of(process->zone);
    const Plan *plan = &process->zone->world->plan;
    if (process->engine == NULL && process->running == NULL) /* It is being made. */
        return TRUE;
    return process_sleep(process, scheduler_between(scheduler, 0, plan->latency)) &&
           !scheduler_chance(scheduler, plan->faults.index_failed);
}

static skep_status read_index(void *context, const char *key, int is_prefix, skep_record_fn record,
                              void *argument)
{
    Process *process = context;
    if (!reach_index(process))
        return SKEP_UNAVAILABLE;
    for (GTreeNode *node = g_tree_lower_bound(process->zone->file_index, key);
         node != NULL && (is_prefix ? g_str_has_prefix(g_tree_node_key(node), key)
                                    : g_str_equal(g_tree_node_key(node), key));
         node = g_tree_node_next(node))
        record(argument, g_tree_node_key(node), bytes_view(g_tree_node_value(node)));
    return SKEP_OK;
}

static skep_status save_index(void *context, const char *const *keys, const skep_bytes *values,
                              size_t count)
{
    Process *process = context;
    Zone *zone = process->zone;
    Scheduler *scheduler = scheduler_of(zone);
    gboolean is_whole = reach_index(process);
    if (process->gate.closed || zone->disk_full_until > scheduler->now)
        return SKEP_UNAVAILABLE;
    for (size_t i = 0; i < count; i++) {
        if (!is_whole && scheduler_chance(scheduler, 500))
            continue;
        gboolean erases = values[i].data == NULL;
        scheduler_note(scheduler, zone->name, "%s the index %s", erases ? "erases" : "saves",
                       keys[i]);
        if (erases)
            g_tree_remove(zone->file_index, keys[i]);
        else
            g_tree_replace(zone->file_index, g_strdup(keys[i]),
                           g_bytes_new(values[i].data, values[i].size));
    }
    return is_whole && reach_index(process) ? SKEP_OK : SKEP_UNKNOWN;
}

void store_lose_index(Zone *zone)
{
    process_crash(zone);
    scheduler_note(scheduler_of(zone), zone->name, "LOSES ITS FILE INDEX");
    g_tree_remove_all(zone->file_index);
    zone->world->has_lost_index = TRUE;
}

skep_storage store_describe(Process *process)
{
    return (skep_storage){
        .size = sizeof(skep_storage),
        .context = process,
        .list = list,
        .read = read_file,
        .copy = copy,
        .move = move,
        .make_folder = make_folder,
        .remove = remove_location,
        .read_index = read_index,
        .save_index = save_index,
    };
}
