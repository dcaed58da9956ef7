/* A client of etcd's v3 JSON gateway. Several threads may share one. */
#pragma once

#include <gio/gio.h>
#include <jansson.h>

#include "host/base/error.h"

typedef struct Etcd Etcd;

typedef struct {
    const char *endpoints; /* http(s)://host:port, comma separated. */
    guint timeout_ms;      /* For one try at one member. */
    /* Each may be NULL. */
    const char *ca_file, *certificate_file, *key_file;
    const char *user, *password;
} EtcdOptions;

/* Connects only when first called. Fails if the endpoints are malformed. */
Etcd *etcd_new(const EtcdOptions *options, GError **error);
void etcd_free(Etcd *etcd);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Etcd, etcd_free)

/*
 * Posts `request`, which it takes, to /v3/`method`. Tries one member after another for up to twice
 * the timeout, so the request must be safe to repeat. The error is UNKNOWN if any try may have
 * taken effect, and COMPACTED for a revision that etcd no longer has.
 */
json_t *etcd_call(Etcd *etcd, const char *method, json_t *request, GError **error);
/* Asks each member once for its status. Gives a message for each that fails. */
GPtrArray *etcd_try_members(Etcd *etcd, guint *answering);

typedef struct EtcdWatch EtcdWatch;

/* Takes `request`, a WatchCreateRequest, and sends it to the member that answered last. */
EtcdWatch *etcd_watch_new(Etcd *etcd, json_t *request);
void etcd_watch_free(EtcdWatch *watch);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(EtcdWatch, etcd_watch_free)

/* The next WatchResponse. NULL with no error at the deadline, or once `stop` is cancelled. */
json_t *etcd_watch_next(EtcdWatch *watch, gint64 deadline, GCancellable *stop, GError **error);
