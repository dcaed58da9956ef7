/* Calls one zone's REST API. */
#pragma once

#include "common/http_client.h"
#include "common/json.h"

/* The code of such an error is the HTTP status, or 0 if no answer came. */
#define CLIENT_ERROR g_quark_from_static_string("skepctl-client-error")

typedef struct {
    char *url, *token;
    HttpClient *http;
} Client;

/* Finds the API and its token in the options, else in the environment. Does not connect yet. */
Client *client_new(const json_t *options, GError **error);
void client_free(Client *client);
void client_set_timeout(Client *client, long seconds);

/* The settings file that the options or the environment name, or NULL. */
const char *config_path(const json_t *options);

typedef struct {
    const char *method; /* NULL: GET. */
    const char *path;   /* Each "{}" in it stands for the next of `names`. */
    const char *names[3];
    const json_t *query; /* May be NULL, as may `body`. */
    const json_t *body;
} Call;

/* The JSON object that the API answers with, or NULL. */
json_t *client_call(Client *client, const Call *call, GError **error);
