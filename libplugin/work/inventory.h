/*
 * Before a write deletes or moves folders on shared storage, its claim asks the other zones what
 * they hold under the same names. The answer is an inventory. The numbers here are stored.
 */
#pragma once

#include "classify/request.h"
#include "work/work.h"

enum { ASKED_KEYS = 1, ASKED_FOR_PARTITIONS };
enum { INVENTORY_ITEMS = 1, INVENTORY_IS_PARTIAL }; /* Packed. */
enum {
    ITEM_KEY = 1,
    ITEM_FOLDER, /* As the zone spells it. */
    ITEM_IS_OWN, /* It is left out, or is not the table that other zones know by its name. */
    ITEM_KEEPS_FILES,
};

typedef struct {
    Work base;
    guint64 asked_by; /* The other zone's claim. */
    Value *question;
    GBytes *answer;
} InventoryWork;

/* NULL if the request leaves every folder where it is. */
Value *inventory_question(const Request *request);
/* Answers the question with the tables and partitions whose folders others may reach. */
gboolean work_take_inventory(Work *base, Metastore *metastore);
void inventory_work_clear(Work *base);

/* Of a table or partition. NULL if it has none. */
char *inventory_folder_of(const Key *key, const Value *object);
