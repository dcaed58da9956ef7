/*
 * Keeps the holders and the notes that are not saved yet. Every name and number here is stored.
 *
 *   catalog/state                 the generation, how far it has got, and the attachment
 *   catalog/GENERATION/holders/…  a holder's flags
 *   catalog/GENERATION/…          the records: see record_view.c
 */
#include "agreed/agreed_catalog.h"

#include "wire/pack.h"

#define ROOT "catalog/"
#define STATE ROOT "state"

enum { STATE_PREFIX = 1, STATE_THROUGH, STATE_ATTACHMENT };
enum { HOLDER_KEY = 1, HOLDER_FLAGS };

struct AgreedCatalog {
    const skep_host *host;
    GMutex mutex; /* Never held while the host is called. */
    char *prefix;
    guint generations;      /* That this host has begun. */
    gboolean has_leftovers; /* The index may have records of other generations. */
    GTree *holders;         /* Key to flags. */
    GTree *changed;         /* The holders whose flags are not saved, as a set. */
    GPtrArray *notes;
};

struct AgreedSave {
    AgreedCatalog *agreed;
    char *prefix;
    gboolean erases_leftovers, is_saved;
    GPtrArray *notes;
    GTree *holders;
    Value *state;
};

static GPtrArray *notes_new(void)
{
    return g_ptr_array_new_with_free_func((GDestroyNotify)note_unref);
}

void agreed_forget_all(AgreedCatalog *agreed)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&agreed->mutex);
    g_free(agreed->prefix);
    agreed->prefix = g_strdup_printf(ROOT "%" G_GUINT64_FORMAT ".%u/", agreed->host->incarnation,
                                     ++agreed->generations);
    agreed->has_leftovers = TRUE;
    g_tree_remove_all(agreed->holders);
    g_tree_remove_all(agreed->changed);
    g_ptr_array_set_size(agreed->notes, 0);
}

static void take_state(void *state, const char *name G_GNUC_UNUSED, skep_bytes bytes)
{
    *(Value **)state = unpack(bytes, NULL);
}

static void take_holder(void *holders, const char *name G_GNUC_UNUSED, skep_bytes bytes)
{
    g_autoptr(Value) value = unpack(bytes, NULL);
    Key *key = key_decode(value_field(value, HOLDER_KEY));
    if (key != NULL)
        g_tree_insert(holders, key, GUINT_TO_POINTER(value_field_integer(value, HOLDER_FLAGS)));
}

AgreedCatalog *agreed_open(const skep_host *host, guint64 checkpoint, Value **attachment,
                           GError **error)
{
    g_autoptr(Value) state = NULL;
    if (!index_read(host, STATE, take_state, &state, error))
        return NULL;
    AgreedCatalog *agreed = g_new(AgreedCatalog, 1);
    *agreed = (AgreedCatalog){host, .prefix = g_strdup(value_field_text(state, STATE_PREFIX)),
                              .holders = key_tree_new(NULL), .changed = key_tree_new(NULL),
                              .notes = notes_new()};
    g_mutex_init(&agreed->mutex);
    guint64 through = value_field_u64(state, STATE_THROUGH);
    if (agreed->prefix == NULL || through < checkpoint || through > host->head) {
        agreed_forget_all(agreed);
        return agreed;
    }
    g_autofree char *holders = g_strconcat(agreed->prefix, "holders/", NULL);
    if (index_read(host, holders, take_holder, agreed->holders, error))
        *attachment = value_steal(state, STATE_ATTACHMENT);
    else
        g_clear_pointer(&agreed, agreed_free);
    return agreed;
}

void agreed_free(AgreedCatalog *agreed)
{
    if (agreed == NULL)
        return;
    g_mutex_clear(&agreed->mutex);
    g_free(agreed->prefix);
    g_tree_unref(agreed->holders);
    g_tree_unref(agreed->changed);
    g_ptr_array_unref(agreed->notes);
    g_free(agreed);
}

static guint flags_of(const AgreedCatalog *agreed, const Key *holder)
{
    return GPOINTER_TO_UINT(g_tree_lookup(agreed->holders, holder));
}

static void set_flags(AgreedCatalog *agreed, const Key *holder, guint flags)
{
    if (flags_of(agreed, holder) == flags)
        return;
    g_tree_insert(agreed->changed, key_new(*holder), NULL);
    if (flags != 0)
        g_tree_insert(agreed->holders, key_new(*holder), GUINT_TO_POINTER(flags));
    else
        g_tree_remove(agreed->holders, holder);
}

static GPtrArray *list_holders(const AgreedCatalog *agreed, const Key *within)
{
    GPtrArray *keys = g_ptr_array_new_with_free_func((GDestroyNotify)key_unref);
    for (GTreeNode *node = within != NULL ? g_tree_lower_bound(agreed->holders, within)
                                          : g_tree_node_first(agreed->holders);
         node != NULL && (within == NULL || key_contains(within, g_tree_node_key(node)));
         node = g_tree_node_next(node))
        g_ptr_array_add(keys, key_ref(g_tree_node_key(node)));
    return keys;
}

static void follow_holder(AgreedCatalog *agreed, NoteKind kind, const Step *step)
{
    const Key *from = step->before.key;
    const Key *to = step->after.key;
    guint flags = flags_of(agreed, from ?: to);
    if (kind == NOTE_AGREED)
        flags |= HOLDER_IS_CHECKED | (from == NULL ? HOLDER_IS_COMPLETE : 0);
    else if (kind == NOTE_COPIED && flags == 0)
        flags = HOLDER_IS_COMPLETE;
    g_autoptr(GPtrArray) gone =
        from != NULL && !key_equal(from, to) ? list_holders(agreed, from) : g_ptr_array_new();
    FOR_EACH (const Key, key, gone)
        set_flags(agreed, key, 0);
    if (to != NULL)
        set_flags(agreed, to, flags | HOLDER_IS_KNOWN);
}

Change *agreed_note(AgreedCatalog *agreed, Note note)
{
    Note *own = note_new(note);
    Change *change = note_open(own, agreed->host->zone, FALSE);
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&agreed->mutex);
    FOR_EACH (const Step, step, change) {
        Key holder = key_of_holder(step_key(step));
        if (key_equal(&holder, step_key(step)))
            follow_holder(agreed, note.kind, step);
    }
    if (change->len > 0)
        g_ptr_array_add(agreed->notes, own);
    else
        note_unref(own);
    return change;
}

guint agreed_flags(AgreedCatalog *agreed, const Key *holder)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&agreed->mutex);
    return flags_of(agreed, holder);
}

void agreed_add_flags(AgreedCatalog *agreed, const Key *holder, guint flags)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&agreed->mutex);
    if (flags_of(agreed, holder) != 0)
        set_flags(agreed, holder, flags_of(agreed, holder) | flags);
}

GPtrArray *agreed_list_holders(AgreedCatalog *agreed, const Key *database)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&agreed->mutex);
    return list_holders(agreed, database);
}

/* A rename brings records from another name, so the notes about that name count too. */
static GPtrArray *find_notes(AgreedCatalog *agreed, Scope *scope, char **prefix)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&agreed->mutex);
    *prefix = g_strdup(agreed->prefix);
    GPtrArray *found = notes_new();
    for (guint i = agreed->notes->len; i-- > 0;) {
        Note *note = agreed->notes->pdata[i];
        if (!scope_conflicts(note->scope, scope))
            continue;
        g_ptr_array_insert(found, 0, g_atomic_rc_box_acquire(note));
        if (!scope_holds_any_contents(note->scope))
            scope_add_all(scope, note->scope);
    }
    return found;
}

static gboolean take_all(RecordView *view, const GPtrArray *notes, GError **error)
{
    FOR_EACH (const Note, note, notes) {
        if (!record_view_take(view, note, error))
            return FALSE;
    }
    return TRUE;
}

GTree *agreed_read(AgreedCatalog *agreed, ReadSet *read_set, GError **error)
{
    g_autoptr(Scope) scope = scope_new();
    FOR_EACH_NODE (node, read_set)
        scope_add_object(scope, g_tree_node_key(node));
    g_autofree char *prefix = NULL;
    g_autoptr(GPtrArray) notes = find_notes(agreed, scope, &prefix);
    g_auto(RecordView) view = record_view_begin(agreed->host, prefix);
    return take_all(&view, notes, error) && record_view_load(&view, read_set, error)
               ? g_tree_ref(view.records)
               : NULL;
}

gboolean agreed_list_partitions(AgreedCatalog *agreed, const Key *table, Selector *names,
                                GError **error)
{
    g_autoptr(Scope) scope = scope_new();
    scope_add_object(scope, table);
    g_autofree char *prefix = NULL;
    g_autoptr(GPtrArray) notes = find_notes(agreed, scope, &prefix);
    g_auto(RecordView) view = record_view_begin(agreed->host, prefix);
    return take_all(&view, notes, error) && record_view_list_partitions(&view, table, names, error);
}

gboolean agreed_has_news(AgreedCatalog *agreed)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&agreed->mutex);
    return agreed->notes->len > 0 || g_tree_nnodes(agreed->changed) > 0 || agreed->has_leftovers;
}

AgreedSave *agreed_save_begin(AgreedCatalog *agreed, guint64 through, Value *attachment)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&agreed->mutex);
    AgreedSave *save = g_new(AgreedSave, 1);
    *save = (AgreedSave){agreed,
                         g_strdup(agreed->prefix),
                         agreed->has_leftovers,
                         .notes = notes_new(),
                         .holders = key_tree_new(NULL),
                         .state = fields("suv", agreed->prefix, through, attachment)};
    FOR_EACH (Note, note, agreed->notes)
        g_ptr_array_add(save->notes, g_atomic_rc_box_acquire(note));
    FOR_EACH_NODE (node, agreed->changed) {
        const Key *key = g_tree_node_key(node);
        g_tree_insert(save->holders, key_ref(key), GUINT_TO_POINTER(flags_of(agreed, key)));
    }
    return save;
}

typedef struct {
    const char *prefix;
    GTree *batch;
} Eraser;

static void erase_if_other(void *argument, const char *name, skep_bytes bytes G_GNUC_UNUSED)
{
    const Eraser *eraser = argument;
    if (!g_str_has_prefix(name, eraser->prefix))
        g_tree_insert(eraser->batch, g_strdup(name), NULL);
}

static gboolean erase_leftovers(const AgreedSave *save, GError **error)
{
    g_autoptr(GTree) batch = index_batch_new();
    return index_read(save->agreed->host, ROOT, erase_if_other, &(Eraser){save->prefix, batch},
                      error) &&
           index_save(save->agreed->host, batch, error);
}

static gboolean save_holders(const AgreedSave *save, GError **error)
{
    g_autoptr(GTree) batch = index_batch_new();
    FOR_EACH_NODE (node, save->holders) {
        int flags = GPOINTER_TO_INT(g_tree_node_value(node));
        g_autoptr(Value) value = fields("vi", key_encode(g_tree_node_key(node)), flags);
        g_tree_insert(batch, index_name_holder(save->prefix, g_tree_node_key(node)),
                      flags != 0 ? pack(value) : NULL);
    }
    return index_save(save->agreed->host, batch, error);
}

/* Each part vouches for the one before, and a save that fails may have stored some records. */
gboolean agreed_save_run(AgreedSave *save, GError **error)
{
    g_auto(RecordView) view = record_view_begin(save->agreed->host, save->prefix);
    g_autoptr(GTree) state = index_batch_new();
    g_tree_insert(state, g_strdup(STATE), pack(save->state));
    save->is_saved = (!save->erases_leftovers || erase_leftovers(save, error)) &&
                     take_all(&view, save->notes, error) && record_view_save(&view, error) &&
                     save_holders(save, error) && index_save(save->agreed->host, state, error);
    return save->is_saved;
}

static void forget_saved(AgreedCatalog *agreed, const AgreedSave *save)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&agreed->mutex);
    if (!g_str_equal(agreed->prefix, save->prefix))
        return;
    agreed->has_leftovers = FALSE;
    g_ptr_array_remove_range(agreed->notes, 0, save->notes->len);
    FOR_EACH_NODE (node, save->holders) {
        if (flags_of(agreed, g_tree_node_key(node)) == GPOINTER_TO_UINT(g_tree_node_value(node)))
            g_tree_remove(agreed->changed, g_tree_node_key(node));
    }
}

void agreed_save_end(AgreedSave *save)
{
    if (save->is_saved)
        forget_saved(save->agreed, save);
    g_free(save->prefix);
    g_ptr_array_unref(save->notes);
    g_tree_unref(save->holders);
    value_free(save->state);
    g_free(save);
}
