#include "work/origin/risk.h"

#include "hive/purge.h"
#include "match/path.h"
#include "wire/pack.h"
#include "work/holdings.h"

static void risk_free(Risk *risk)
{
    key_unref(risk->table);
    g_free(risk->folder);
    g_free(risk);
}

void risks_clear(Risks *risks)
{
    g_ptr_array_unref(risks->all);
}

char *risk_spell(const Work *work, const char *location)
{
    if (location == NULL)
        return NULL;
    const char *zone = work->zone;
    g_autofree char *usual = ruleset_map_path(work->rules, zone, zone, location);
    return path_normalize(usual ?: location);
}

char *risk_folder_of(const Work *work, const Key *key, GBytes *image)
{
    g_autoptr(Value) object = image_outline(key->kind, image);
    g_autofree char *folder = object != NULL ? holding_folder(key, object) : NULL;
    return risk_spell(work, folder);
}

/* Takes `folder`. A table comes before its partitions, and most of those lie in its folder. */
static void add_risk(Risks *risks, const char *zone, const Key *key, char *folder)
{
    Key table = key_of_table(key);
    const Risk *last = risks->all->len > 0 ? risks->all->pdata[risks->all->len - 1] : NULL;
    if (folder == NULL || (last != NULL && last->zone == zone && key_equal(last->table, &table) &&
                           path_below(last->folder, folder) != NULL)) {
        g_free(folder);
        return;
    }
    g_ptr_array_add(risks->all, g_memdup2(&(Risk){zone, key_new(table), folder}, sizeof(Risk)));
}

/* `counterpart` is the holding's folder, as it would be under this zone's root. */
static gboolean is_replica(const Work *work, const Value *holding, const Key *key, GBytes *image,
                           const char *counterpart)
{
    if (value_field_integer(holding, HOLDING_IS_OWN) != 0 || image == NULL)
        return FALSE;
    g_autoptr(Value) table = key->kind == SKEP_OBJECT_TABLE ? image_open(image) : NULL;
    g_autofree char *folder = risk_folder_of(work, key, image);
    return path_is_equivalent(folder, counterpart) &&
           (value_field_integer(holding, HOLDING_KEEPS_FILES) == 0 || table_keeps_files(table));
}

static void judge_holding(const Work *work, Risks *risks, const char *zone, const Value *holding,
                          ObjectSet *reading)
{
    g_autoptr(Key) key = key_decode(value_field(holding, HOLDING_KEY));
    const char *folder = value_field_text(holding, HOLDING_FOLDER);
    if (key == NULL || folder == NULL)
        return;
    g_autofree char *mapped = ruleset_map_path(work->rules, zone, work->zone, folder);
    g_autofree char *counterpart = risk_spell(work, mapped ?: folder);
    if (is_replica(work, holding, key, g_tree_lookup(reading, key), counterpart))
        return;
    /* Only a rule can say that two roots with different names are one place. */
    const PathRule *rule = ruleset_covering(work->rules, zone, folder);
    gboolean is_one_place = rule != NULL && rule->storage == STORAGE_SHARED;
    add_risk(risks, zone, key,
             is_one_place ? g_steal_pointer(&counterpart) : risk_spell(work, folder));
}

/* Takes `folder`. */
static void assume_risk(const Work *work, Risks *risks, const Value *polled, const Key *table,
                        char *folder)
{
    if (folder != NULL && !ruleset_is_private(work->rules, work->zone, folder))
        add_risk(risks, value_field_text(polled, POLLED_ZONE), table, folder);
    else
        g_free(folder);
}

/* A zone that is away cannot say whose files its diverged table has. */
static void assume_the_worst(const WriteWork *work, Risks *risks, const Value *polled,
                             ObjectSet *reading)
{
    gboolean may_be_any = value_field_integer(polled, POLLED_UNLISTED) != 0;
    g_autoptr(GTree) diverged = key_tree_new(NULL);
    FOR_EACH_VALUE (listed, value_field(polled, POLLED_DIVERGED))
        g_tree_insert(diverged, key_decode(listed), diverged);
    FOR_EACH_NODE (node, reading) {
        const Key *key = g_tree_node_key(node);
        if (key->kind == SKEP_OBJECT_TABLE && (may_be_any || g_tree_lookup(diverged, key) != NULL))
            assume_risk(&work->base, risks, polled, key,
                        risk_folder_of(&work->base, key, g_tree_node_value(node)));
    }
    FOR_EACH_VALUE (vacated, value_field(work->poll, POLL_VACATED)) {
        g_autoptr(Key) key = key_decode(value_field(vacated, VACATED_KEY));
        if (may_be_any || g_tree_lookup(diverged, key) != NULL)
            assume_risk(&work->base, risks, polled, key,
                        risk_spell(&work->base, value_field_text(vacated, VACATED_FOLDER)));
    }
}

Risks risks_find(const WriteWork *work, ObjectSet *reading)
{
    Risks risks = {g_ptr_array_new_with_free_func((GDestroyNotify)risk_free), TRUE};
    FOR_EACH_VALUE (polled, value_field(work->poll, POLL_ZONES)) {
        g_autoptr(GBytes) packed = value_dup_bytes(value_field(polled, POLLED_ANSWER));
        g_autoptr(Value) answer = packed != NULL ? unpack(bytes_view(packed), NULL) : NULL;
        risks.is_complete &= answer != NULL && value_field(answer, HOLDINGS_IS_PARTIAL) == NULL;
        if (answer == NULL)
            assume_the_worst(work, &risks, polled, reading);
        FOR_EACH_VALUE (holding, value_field(answer, HOLDINGS_LIST))
            judge_holding(&work->base, &risks, value_field_text(polled, POLLED_ZONE), holding,
                          reading);
    }
    return risks;
}
