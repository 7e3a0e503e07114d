// The ops that an operator's tools would use.

#include "driver.h"

static json_t *number_or_null(int64_t number) {
    return number ? json_integer(number) : json_null();
}

static json_t *seconds_or_null(int64_t ms) {
    return ms < 0 ? json_null() : json_real((double)ms / 1000);
}

static json_t *text_or_null(const char *text) {
    return text ? json_string(text) : json_null();
}

static json_t *claim_json(const dlock_claim *claim) {
    json_t *item = json_object();
    json_object_set_new(item, "granted", json_boolean(dlock_claim_granted(claim)));
    json_object_set_new(item, "shared", json_boolean(dlock_claim_shared(claim)));
    json_object_set_new(item, "limit", number_or_null(dlock_claim_limit(claim)));
    json_object_set_new(item, "token", number_or_null((int64_t)dlock_claim_token(claim)));
    json_object_set_new(item, "revoked", json_boolean(dlock_claim_revoked(claim)));
    json_object_set_new(item, "foreign", text_or_null(dlock_claim_foreign(claim)));
    json_object_set_new(item, "host", text_or_null(dlock_claim_host(claim)));
    json_object_set_new(item, "pid", number_or_null(dlock_claim_pid(claim)));
    json_object_set_new(item, "language", text_or_null(dlock_claim_language(claim)));
    json_object_set_new(item, "label", text_or_null(dlock_claim_label(claim)));
    json_object_set_new(item, "age", seconds_or_null(dlock_claim_age_ms(claim)));
    json_object_set_new(item, "remaining", seconds_or_null(dlock_claim_remaining_ms(claim)));
    return item;
}

static dlock_status inspect(const line *self, const dlock_client *client, const char *name,
                            json_t **result) {
    dlock_claims *claims;
    dlock_status status = dlock_inspect(client, name, self->cancel, &claims);
    if (status) return status;
    *result = json_array();
    for (size_t at = 0; at < dlock_claims_size(claims); at++)
        json_array_append_new(*result, claim_json(dlock_claims_at(claims, at)));
    dlock_claims_free(claims);
    return DLOCK_OK;
}

static dlock_status list(const line *self, const dlock_client *client, const char *prefix,
                         json_t **result) {
    json_t *names = json_array();
    dlock_page *page = NULL;
    dlock_status status;
    do {
        dlock_page *next = NULL;
        status = dlock_list(client, prefix, dlock_page_next(page), self->cancel, &next);
        dlock_page_free(page);
        page = next;
        for (size_t at = 0; at < dlock_page_size(page); at++)
            json_array_append_new(names, json_string(dlock_page_at(page, at)));
    } while (dlock_page_next(page));
    dlock_page_free(page);
    if (status)
        json_decref(names);
    else
        *result = names;
    return status;
}

static json_t *counter(uint64_t count) {
    return json_integer((json_int_t)count);
}

static json_t *histogram_json(const dlock_histogram *histogram) {
    json_t *counts = json_array();
    for (size_t at = 0; at < dlock_histogram_size(histogram); at++)
        json_array_append_new(counts, counter(dlock_histogram_count_at(histogram, at)));
    return json_pack("{sosf}", "counts", counts, "sum", dlock_histogram_sum_seconds(histogram));
}

static json_t *metrics_json(const dlock_client *client) {
    dlock_metrics *metrics;
    must(dlock_client_metrics(client, &metrics));
    json_t *item = json_object();
    json_object_set_new(item, "grants", counter(dlock_metrics_grants(metrics)));
    json_object_set_new(item, "waits", counter(dlock_metrics_waits(metrics)));
    json_object_set_new(item, "timeouts", counter(dlock_metrics_timeouts(metrics)));
    json_object_set_new(item, "losses", counter(dlock_metrics_losses(metrics)));
    json_object_set_new(item, "renewal_failures", counter(dlock_metrics_renewal_failures(metrics)));
    json_object_set_new(item, "wait", histogram_json(dlock_metrics_wait(metrics)));
    json_object_set_new(item, "hold", histogram_json(dlock_metrics_hold(metrics)));
    dlock_metrics_free(metrics);
    return item;
}

bool is_for_operator(const line *self) {
    return is(self, "inspect") || is(self, "list") || is(self, "revoke") || is(self, "metrics");
}

dlock_status obey_operator(const line *self, const dlock_client *client, json_t **result) {
    const char *name = json_string_value(field(self, "name"));
    if (is(self, "inspect")) return inspect(self, client, name, result);
    if (is(self, "list")) return list(self, client, name, result);
    if (is(self, "metrics")) {
        *result = metrics_json(client);
        return DLOCK_OK;
    }
    uint64_t token = (uint64_t)json_integer_value(field(self, "token"));
    bool now = json_is_true(field(self, "now")), found;
    dlock_status status = dlock_revoke(client, name, token, now, self->cancel, &found);
    if (!status) *result = json_boolean(found);
    return status;
}
