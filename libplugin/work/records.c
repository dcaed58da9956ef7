/* Encodes, saves and loads the records of a zone's state. */
#include "work/records.h"

#include <string.h>

#include "apply/marks.h"
#include "wire/pack.h"
#include "work/write_set.h"

enum { STATE_FORMAT = 1 };

#define RECORD_IDENTITY "identity"
#define RECORD_FINGERPRINT "witness"
#define RECORD_CHECKPOINT "checkpoint"
#define RECORD_PROGRESS "progress/"
#define RECORD_IN_DOUBT "doubt/"
#define RECORD_MARK "diverged/"

enum {
    IDENTITY_FORMAT = 1,
    IDENTITY_ZONE,
    IDENTITY_LOG,
    IDENTITY_FIRST_INCARNATION,
    IDENTITY_INCARNATIONS,
    IDENTITY_GENERATIONS /* One for each incarnation. Absent: no copy can be told by them. */
};
enum { FINGERPRINT_POSITION = 1, FINGERPRINT_DIGEST };
enum { CHECKPOINT_SNAPSHOT = 1, CHECKPOINT_STALE_REASON };
enum {
    SAVED_CLAIM = 1,
    SAVED_STAGE,
    SAVED_BEFORE,
    SAVED_JOINED,
    SAVED_STATISTICS,
    SAVED_REPAIRS,
    SAVED_TERMS
};
enum { IN_DOUBT_CLAIM = 1, IN_DOUBT_HOLDER, IN_DOUBT_EXPECTED, IN_DOUBT_LATE_CHANGE };
enum { MARK_KEY = 1, MARK_REASON };

InDoubtRecord *in_doubt_record_new(guint64 claim, ExpectedState *expected)
{
    InDoubtRecord *record = g_new(InDoubtRecord, 1);
    *record = (InDoubtRecord){
        .claim = claim, .expected = expected, .scope = read_set_scope(expected->read_set)};
    return record;
}

void in_doubt_record_free(InDoubtRecord *record)
{
    if (record == NULL)
        return;
    expected_state_free(record->expected);
    g_tree_unref(record->scope);
    g_bytes_unref(record->late_change);
    g_free(record->fault);
    g_free(record);
}

void progress_clear(Progress *progress)
{
    expected_state_free(progress->before);
    g_bytes_unref(progress->statistics);
    g_bytes_unref(progress->repairs);
    value_free(progress->terms);
}

static void progress_free(Progress *progress)
{
    progress_clear(progress);
    g_free(progress);
}

static void load_identity(Records *records, const Value *value)
{
    records->zone = g_strdup(value_field_text(value, IDENTITY_ZONE));
    records->log_identity = g_strdup(value_field_text(value, IDENTITY_LOG));
    records->first_incarnation = value_field_u64(value, IDENTITY_FIRST_INCARNATION);
    const Value *incarnations = value_field(value, IDENTITY_INCARNATIONS);
    for (guint i = 0; i < value_count(incarnations); i++) {
        const Value *generation = value_at(value_field(value, IDENTITY_GENERATIONS), i);
        g_tree_insert(
            records->incarnations, number_new((guint64)value_integer(value_at(incarnations, i))),
            number_new(generation != NULL ? (guint64)value_integer(generation) : G_MAXINT64));
    }
}

static void load_fingerprint(Records *records, const Value *value)
{
    records->fingerprint = (LogFingerprint){value_field_u64(value, FINGERPRINT_POSITION),
                                            value_field_u64(value, FINGERPRINT_DIGEST)};
}

static void load_checkpoint(Records *records, const Value *value)
{
    records->checkpoint = value_dup_bytes(value_field(value, CHECKPOINT_SNAPSHOT));
    records->stale_reason = g_strdup(value_field_text(value, CHECKPOINT_STALE_REASON));
}

static void load_progress(Records *records, const Value *value)
{
    Progress progress = {(Stage)value_field_integer(value, SAVED_STAGE),
                         NULL,
                         value_field_u64(value, SAVED_JOINED),
                         value_dup_bytes(value_field(value, SAVED_STATISTICS)),
                         value_dup_bytes(value_field(value, SAVED_REPAIRS)),
                         value_copy(value_field(value, SAVED_TERMS))};
    if (progress.stage == STAGE_EXECUTING)
        progress.before = expected_state_decode(value_field(value, SAVED_BEFORE));
    g_tree_insert(records->progress, number_new(value_field_u64(value, SAVED_CLAIM)),
                  g_memdup2(&progress, sizeof progress));
}

static void load_in_doubt(Records *records, const Value *value)
{
    InDoubtRecord *record =
        in_doubt_record_new(value_field_u64(value, IN_DOUBT_CLAIM),
                            expected_state_decode(value_field(value, IN_DOUBT_EXPECTED)));
    record->holder = value_field_u64(value, IN_DOUBT_HOLDER);
    record->late_change = value_dup_bytes(value_field(value, IN_DOUBT_LATE_CHANGE));
    g_tree_insert(records->in_doubt, number_new(record->claim), record);
}

static void load_mark(Records *records, const Value *value)
{
    g_autoptr(Key) key = key_decode(value_field(value, MARK_KEY));
    marks_add(records->marks, key, value_field_text(value, MARK_REASON));
}

static const struct {
    const char *prefix;
    void (*load)(Records *records, const Value *value);
} KINDS[] = {
    {RECORD_IDENTITY, load_identity},     {RECORD_FINGERPRINT, load_fingerprint},
    {RECORD_CHECKPOINT, load_checkpoint}, {RECORD_PROGRESS, load_progress},
    {RECORD_IN_DOUBT, load_in_doubt},     {RECORD_MARK, load_mark},
};

typedef struct {
    Records *records;
    GError *error;
    gboolean is_newer;
} RecordLoader;

static void load_record(void *argument, const char *key, skep_bytes bytes)
{
    RecordLoader *loader = argument;
    g_autoptr(Value) value = unpack(bytes, NULL);
    if (strcmp(key, RECORD_IDENTITY) == 0)
        loader->is_newer = value_field_integer(value, IDENTITY_FORMAT) > STATE_FORMAT;
    for (guint i = 0; value != NULL && i < G_N_ELEMENTS(KINDS); i++) {
        if (g_str_has_prefix(key, KINDS[i].prefix)) {
            KINDS[i].load(loader->records, value);
            return;
        }
    }
    if (loader->error == NULL)
        error_set(&loader->error, SKEP_INVALID, "the zone's saved record %s is damaged", key);
}

gboolean records_load(const skep_host *host, Records *records, GError **error)
{
    *records = (Records){.incarnations = number_tree_new(g_free),
                         .progress = number_tree_new((GDestroyNotify)progress_free),
                         .in_doubt = number_tree_new((GDestroyNotify)in_doubt_record_free),
                         .marks = marks_new()};
    RecordLoader loader = {.records = records};
    skep_status status = host->load(host->context, load_record, &loader);
    g_autoptr(GError) damage = loader.error;
    if (status != SKEP_OK)
        return error_set(error, SKEP_UNAVAILABLE, "the zone's state cannot be loaded");
    if (loader.is_newer)
        return error_set(error, SKEP_CONFLICT,
                         "the zone's state has a newer format than this release reads");
    return damage == NULL || error_set(error, SKEP_INVALID, "%s", damage->message);
}

void records_clear(Records *records)
{
    g_free(records->zone);
    g_free(records->log_identity);
    g_clear_pointer(&records->incarnations, g_tree_unref);
    g_bytes_unref(records->checkpoint);
    g_free(records->stale_reason);
    g_clear_pointer(&records->progress, g_tree_unref);
    g_clear_pointer(&records->in_doubt, g_tree_unref);
    g_clear_pointer(&records->marks, g_tree_unref);
}

RecordBatch *batch_new(void)
{
    return g_tree_new_full(compare_strings, NULL, g_free, (GDestroyNotify)g_bytes_unref);
}

/* Takes both. */
static void put(RecordBatch *batch, char *key, Value *value)
{
    g_tree_insert(batch, key, value != NULL ? pack(value) : NULL);
    value_free(value);
}

static char *numbered(const char *prefix, guint64 number)
{
    return g_strdup_printf("%s%" G_GUINT64_FORMAT, prefix, number);
}

void batch_put_identity(RecordBatch *batch, const skep_host *host, guint64 first_incarnation,
                        GTree *incarnations)
{
    Value *list = value_new_list(T_I64);
    Value *generations = value_new_list(T_I64);
    FOR_EACH_NODE (node, incarnations) {
        value_append(list, value_new_integer(T_I64, (gint64)number_key(node)));
        value_append(generations, value_new_integer(T_I64, *(gint64 *)g_tree_node_value(node)));
    }
    put(batch, g_strdup(RECORD_IDENTITY),
        fields("issuvv", STATE_FORMAT, host->zone, host->log_identity, first_incarnation, list,
               generations));
}

void batch_put_fingerprint(RecordBatch *batch, LogFingerprint fingerprint)
{
    put(batch, g_strdup(RECORD_FINGERPRINT),
        fields("uu", fingerprint.position, fingerprint.digest));
}

void batch_put_checkpoint(RecordBatch *batch, GBytes *snapshot, const char *stale_reason)
{
    put(batch, g_strdup(RECORD_CHECKPOINT), fields("vs", value_new_bytes(snapshot), stale_reason));
}

void batch_put_progress(RecordBatch *batch, guint64 claim, const Progress *progress)
{
    put(batch, numbered(RECORD_PROGRESS, claim),
        progress == NULL
            ? NULL
            : fields("uivuvvv", claim, (int)progress->stage,
                     progress->before != NULL ? expected_state_encode(progress->before) : NULL,
                     progress->joined, value_new_bytes(progress->statistics),
                     value_new_bytes(progress->repairs), value_copy(progress->terms)));
}

void batch_put_in_doubt(RecordBatch *batch, guint64 claim, const InDoubtRecord *record)
{
    put(batch, numbered(RECORD_IN_DOUBT, claim),
        record == NULL
            ? NULL
            : fields("uuvv", claim, record->holder, expected_state_encode(record->expected),
                     value_new_bytes(record->late_change)));
}

void batch_put_mark(RecordBatch *batch, const Key *key, const char *reason)
{
    Value *encoded = key_encode(key);
    g_autoptr(GBytes) bytes = struct_encode(SKEP_PROTOCOL_COMPACT, encoded);
    g_autofree char *digest = g_compute_checksum_for_bytes(G_CHECKSUM_SHA256, bytes);
    g_autoptr(Value) mark = fields("vs", encoded, reason);
    put(batch, g_strconcat(RECORD_MARK, digest, NULL),
        reason != NULL ? g_steal_pointer(&mark) : NULL);
}

gboolean batch_save(RecordBatch *batch, const skep_host *host, GError **error)
{
    g_autoptr(GPtrArray) keys = g_ptr_array_new();
    g_autoptr(GArray) values = g_array_new(FALSE, FALSE, sizeof(skep_bytes));
    FOR_EACH_NODE (node, batch) {
        GBytes *value = g_tree_node_value(node);
        skep_bytes bytes = value != NULL ? bytes_view(value) : (skep_bytes){0};
        g_ptr_array_add(keys, g_tree_node_key(node));
        g_array_append_val(values, bytes);
    }
    return host->save(host->context, (const char *const *)keys->pdata,
                      &g_array_index(values, skep_bytes, 0), keys->len) == SKEP_OK ||
           error_set(error, SKEP_UNAVAILABLE, "the zone's state cannot be saved");
}
