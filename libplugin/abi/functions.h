/* The functions in the table of api.c that adapt the library to the ABI. skep.h describes each. */
#pragma once

#include "skep.h"

/* calls.c: messages and calls. */
skep_status abi_message_convert(skep_bytes message, skep_protocol protocol, skep_bytes *converted,
                                char **error);
skep_status abi_error_reply(skep_bytes request, const char *text, skep_bytes *reply);
skep_status abi_text_reply(skep_bytes request, const char *text, skep_bytes *reply);
char *abi_reply_error_text(skep_bytes reply);
int abi_reply_needs_host(skep_bytes request, skep_bytes reply);
char *abi_message_token(skep_bytes message);
skep_status abi_message_with_token(skep_bytes message, const char *token, skep_bytes *changed);
skep_status abi_classify(const skep_rules *rules, const char *zone, uint32_t flags,
                         skep_bytes request, const skep_call **call, char **error);
void abi_call_free(const skep_call *call);

/* comparing.c: comparing two catalogs in memory, and planning a repair. */
char *abi_catalog_diff(const skep_catalog *truth, const skep_catalog *other);
char *abi_catalog_plan(const skep_catalog *truth, const skep_catalog *other, uint32_t flags);

/* reading.c: reading metastores with no host. */
skep_status abi_metastore_describe(const skep_connector *connector, const char *options,
                                   char **json, char **error);
skep_status abi_metastore_diff(const skep_connector *truth, const skep_connector *other,
                               const char *options, char **json, char **error);
skep_status abi_metastore_list(const skep_connector *connector, const char *options,
                               uint64_t unix_ms, char **json, char **error);
skep_status abi_metastore_table(const skep_connector *connector, const char *options, char **json,
                                char **error);

/* hosting.c: the engine, whose host's structs may be of another release's size. */
skep_status abi_engine_new(const skep_host *host, const skep_engine_options *options,
                           skep_engine **engine, char **error);
void abi_engine_write(skep_engine *engine, const skep_session *session, skep_bytes request,
                      skep_result_fn done, void *argument);

/* dumping.c: dumps and partition filters. */
skep_status abi_dump_check(const char *options, uint64_t unix_ms, char **error);
skep_status abi_dump_write(const skep_dump_host *host, const char *options, char **json,
                           char **error);
skep_status abi_dump_load(const skep_dump_host *host, const char *options, char **json,
                          char **error);
skep_status abi_filter_new(const char *options, uint64_t unix_ms, skep_filter **filter,
                           char **error);
