// What is particular to C in inspecting, listing, revoking and metrics: arguments and ownership.

#include "support.h"

#include <math.h>

static void null_in_accessors(void) {
    CHECK(!dlock_claims_size(NULL) && !dlock_claims_at(NULL, 0));
    CHECK(!dlock_claim_granted(NULL) && !dlock_claim_shared(NULL) && !dlock_claim_revoked(NULL));
    CHECK(!dlock_claim_limit(NULL) && !dlock_claim_token(NULL) && !dlock_claim_pid(NULL));
    CHECK(!dlock_claim_foreign(NULL) && !dlock_claim_host(NULL));
    CHECK(!dlock_claim_language(NULL) && !dlock_claim_label(NULL));
    CHECK(dlock_claim_age_ms(NULL) == -1 && dlock_claim_remaining_ms(NULL) == -1);
    CHECK(!dlock_page_size(NULL) && !dlock_page_at(NULL, 0) && !dlock_page_next(NULL));
    CHECK(!dlock_metrics_grants(NULL) && !dlock_metrics_waits(NULL));
    CHECK(!dlock_metrics_timeouts(NULL) && !dlock_metrics_losses(NULL));
    CHECK(!dlock_metrics_renewal_failures(NULL));
    CHECK(!dlock_metrics_wait(NULL) && !dlock_metrics_hold(NULL));
    CHECK(!dlock_histogram_size(NULL) && !dlock_histogram_count(NULL));
    CHECK(!dlock_histogram_count_at(NULL, 0) && dlock_histogram_bound_seconds_at(NULL, 0) == 0);
    CHECK(dlock_histogram_sum_seconds(NULL) == 0);
    dlock_claims_free(NULL);
    dlock_page_free(NULL);
    dlock_metrics_free(NULL);
}

CASE(null_in_every_argument_of_an_operation) {
    dlock_client *client = new_client();
    dlock_claims *claims = NULL;
    dlock_page *page = NULL;
    dlock_metrics *metrics = NULL;
    bool found = true;
    REFUSED(dlock_inspect(NULL, "a", NULL, &claims), "client is NULL");
    REFUSED(dlock_inspect(client, NULL, NULL, &claims), "name is NULL");
    REFUSED(dlock_inspect(client, "a", NULL, NULL), "claims_out is NULL");
    REFUSED(dlock_list(NULL, "", NULL, NULL, &page), "client is NULL");
    REFUSED(dlock_list(client, NULL, NULL, NULL, &page), "prefix is NULL");
    REFUSED(dlock_list(client, "", "\xff", NULL, &page), "cursor is not UTF-8");
    REFUSED(dlock_list(client, "", "made up", NULL, &page), "cursor is not one");
    REFUSED(dlock_list(client, "", "0:made up", NULL, &page), "cursor is not one");
    REFUSED(dlock_list(client, "", NULL, NULL, NULL), "page_out is NULL");
    REFUSED(dlock_revoke(NULL, "a", 1, false, NULL, &found), "client is NULL");
    REFUSED(dlock_revoke(client, NULL, 1, false, NULL, &found), "name is NULL");
    REFUSED(dlock_revoke(client, "a", UINT64_MAX, false, NULL, &found), "must not be negative");
    // The token of a waiter, or of a NULL claim, must not stand for any holder.
    REFUSED(dlock_revoke(client, "a", dlock_claim_token(NULL), false, NULL, &found), "token");
    REFUSED(dlock_client_metrics(NULL, &metrics), "client is NULL");
    REFUSED(dlock_client_metrics(client, NULL), "metrics_out is NULL");
    CHECK(!claims && !page && !metrics && found);
    null_in_accessors();
    dlock_client_free(client);
}

static void check_claims(const dlock_claims *claims, uint64_t token) {
    const dlock_claim *claim = dlock_claims_at(claims, 0);
    CHECK(dlock_claims_size(claims) == 1 && !dlock_claims_at(claims, 1));
    CHECK(dlock_claim_granted(claim) && dlock_claim_token(claim) == token);
    CHECK(dlock_claim_pid(claim) == getpid() && strlen(dlock_claim_host(claim)) > 0);
    CHECK(strcmp(dlock_claim_language(claim), "c") == 0);
    CHECK(!dlock_claim_label(claim) && !dlock_claim_foreign(claim) && !dlock_claim_limit(claim));
    CHECK(dlock_claim_age_ms(claim) >= 0 && dlock_claim_remaining_ms(claim) > 0);
}

static void check_metrics(const dlock_metrics *metrics) {
    const dlock_histogram *wait = dlock_metrics_wait(metrics);
    size_t last = dlock_histogram_size(wait) - 1;
    CHECK(dlock_metrics_grants(metrics) == 1 && dlock_histogram_count(wait) == 1);
    CHECK(dlock_histogram_count(dlock_metrics_hold(metrics)) == 0);
    CHECK(isinf(dlock_histogram_bound_seconds_at(wait, last)));
    CHECK(dlock_histogram_count_at(wait, last) == 1 && dlock_histogram_sum_seconds(wait) > 0);
    CHECK(!dlock_histogram_count_at(wait, last + 1) && !dlock_histogram_count_at(wait, SIZE_MAX));
}

static void cancel_calls(const dlock_client *client) {
    dlock_cancel *stop = dlock_cancel_new();
    dlock_claims *claims;
    dlock_page *page;
    dlock_cancel_trigger(stop);
    CHECK(dlock_inspect(client, "job", stop, &claims) == DLOCK_CANCELLED);
    CHECK(dlock_list(client, "", NULL, stop, &page) == DLOCK_CANCELLED);
    CHECK(dlock_revoke(client, "job", 1, false, stop, NULL) == DLOCK_CANCELLED);
    dlock_cancel_free(stop);
}

// One case, since each costs a start of Valgrind.
CASE(operations_give_outputs_that_outlive_the_client_and_leak_nothing) {
    dlock_client *client = new_client();
    dlock_lease *lease = hold(client, "job");
    uint64_t token = dlock_lease_token(lease);
    dlock_claims *claims, *none;
    dlock_page *page;
    dlock_metrics *metrics;
    OK(dlock_inspect(client, "job", NULL, &claims));
    OK(dlock_inspect(client, "other", NULL, &none));
    OK(dlock_list(client, "j", NULL, NULL, &page));
    OK(dlock_client_metrics(client, &metrics));
    cancel_calls(client);

    bool found = true;
    OK(dlock_revoke(client, "job", token + 1, false, NULL, &found));
    CHECK(!found);
    OK(dlock_revoke(client, "other", token, false, NULL, NULL));
    OK(dlock_revoke(client, "job", token, true, NULL, &found));
    CHECK(found && is_free(client, "job"));
    dlock_lease_free(lease);
    dlock_client_free(client);

    check_claims(claims, token);
    check_metrics(metrics);
    CHECK(none && !dlock_claims_size(none));
    CHECK(dlock_page_size(page) == 1 && strcmp(dlock_page_at(page, 0), "job") == 0);
    CHECK(!dlock_page_at(page, 1) && !dlock_page_next(page));
    dlock_claims_free(claims);
    dlock_claims_free(none);
    dlock_page_free(page);
    dlock_metrics_free(metrics);
}
