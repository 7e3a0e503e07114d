// Blocking calls, their arguments, and their errors.

#include "support.h"

dlock_status dlock_test_panic(const dlock_client *client);

CASE(null_in_every_argument) {
    dlock_client *client = new_client();
    dlock_lease *lease = hold(client, "job"), *untouched = lease;
    dlock_client_options *options = dlock_client_options_new();
    outcome never = {0};

    REFUSED(dlock_connect(NULL, NULL, NULL), "client_out is NULL");
    REFUSED(dlock_client_new(NULL, NULL, NULL), "client_out is NULL");
    REFUSED(dlock_ready(NULL, NULL), "client is NULL");
    REFUSED(dlock_ready_async(NULL, NULL, note_done, &never), "client is NULL");
    REFUSED(dlock_ready_async(client, NULL, NULL, NULL), "callback is NULL");
    REFUSED(dlock_close(NULL), "client is NULL");
    REFUSED(dlock_close_async(NULL, note_done, &never), "client is NULL");
    REFUSED(dlock_close_async(client, NULL, NULL), "callback is NULL");

    REFUSED(dlock_acquire(NULL, "other", NULL, &untouched), "client is NULL");
    REFUSED(dlock_acquire(client, NULL, NULL, &untouched), "name is NULL");
    REFUSED(dlock_acquire(client, "other", NULL, NULL), "lease_out is NULL");
    REFUSED(dlock_try_acquire(NULL, "other", NULL, &untouched), "client is NULL");
    REFUSED(dlock_try_acquire(client, NULL, NULL, &untouched), "name is NULL");
    REFUSED(dlock_try_acquire(client, "other", NULL, NULL), "lease_out is NULL");
    REFUSED(dlock_acquire_async(NULL, "other", NULL, note_acquired, &never), "client is NULL");
    REFUSED(dlock_acquire_async(client, NULL, NULL, note_acquired, &never), "name is NULL");
    REFUSED(dlock_acquire_async(client, "other", NULL, NULL, NULL), "callback is NULL");

    REFUSED(dlock_lease_check(NULL), "lease is NULL");
    REFUSED(dlock_release_async(lease, NULL, NULL), "callback is NULL");
    REFUSED(dlock_release_async(NULL, note_done, &never), "lease is NULL");
    REFUSED(dlock_lease_on_lost(NULL, note_lost, &never), "lease is NULL");
    REFUSED(dlock_release(NULL), "lease is NULL");
    REFUSED(dlock_release_nowait(NULL), "lease is NULL");
    CHECK(!dlock_lease_token(NULL) && !dlock_lease_name(NULL) && !dlock_lease_owner(NULL));
    CHECK(!dlock_lease_valid(NULL) && !dlock_lease_remaining_ms(NULL));

    REFUSED(dlock_client_options_set(NULL, "ttl", "1s"), "options is NULL");
    REFUSED(dlock_client_options_set(options, NULL, "1s"), "name is NULL");
    REFUSED(dlock_client_options_set(options, "ttl", NULL), "value is NULL");
    REFUSED(dlock_client_options_set_credentials(options, NULL, NULL, NULL), "callback is NULL");
    REFUSED(dlock_credentials_set(NULL, NULL, NULL), "credentials is NULL");
    REFUSED(dlock_client_options_set_ms(options, NULL, 1), "name is NULL");
    REFUSED(dlock_client_options_set_ms(NULL, "ttl", 1), "options is NULL");
    REFUSED(dlock_acquire_options_set_timeout_ms(NULL, 1), "options is NULL");
    REFUSED(dlock_acquire_options_set_max_hold_ms(NULL, 1), "options is NULL");
    REFUSED(dlock_acquire_options_set_shared(NULL, true), "options is NULL");
    REFUSED(dlock_acquire_options_set_limit(NULL, 1), "options is NULL");
    REFUSED(dlock_acquire_options_set_owner(NULL, NULL), "options is NULL");
    REFUSED(dlock_acquire_options_set_label(NULL, NULL), "options is NULL");
    REFUSED(dlock_acquire_options_set_cancel(NULL, NULL), "options is NULL");

    OK(dlock_lease_on_lost(lease, NULL, NULL));
    OK(dlock_set_log_callback(NULL, NULL));
    CHECK(!dlock_cancel_triggered(NULL));
    dlock_cancel_trigger(NULL);
    dlock_cancel_free(NULL);
    dlock_acquire_options_free(NULL);
    dlock_client_options_free(NULL);
    dlock_lease_free(NULL);
    dlock_client_free(NULL);

    CHECK(is_free(client, "other") && dlock_lease_valid(lease));
    CHECK(untouched == lease && peek(&never.calls) == 0);
    dlock_client_options_free(options);
    dlock_lease_free(lease);
    dlock_client_free(client);
}

CASE(bad_values_are_refused_by_name) {
    dlock_client *client = new_client(), *none = NULL;
    dlock_lease *lease = NULL;
    dlock_acquire_options *terms = dlock_acquire_options_new();
    REFUSED(dlock_acquire(client, "\xff", NULL, &lease), "name is not UTF-8");
    REFUSED(dlock_acquire_options_set_label(terms, "\xff"), "label is not UTF-8");
    REFUSED(dlock_acquire_options_set_timeout_ms(terms, -1), "timeout must not be negative");
    REFUSED(dlock_acquire_options_set_max_hold_ms(terms, INT64_MIN), "max_hold must not be neg");
    OK(dlock_acquire_options_set_timeout_ms(terms, DLOCK_FOREVER - 1));
    REFUSED(dlock_acquire(client, "job", terms, &lease), "timeout must be from");

    dlock_client_options *options = dlock_client_options_new();
    REFUSED(dlock_client_options_set_ms(options, "ttl", -1), "ttl must not be negative");
    OK(dlock_client_options_set_ms(options, "ttl", 0));
    REFUSED(dlock_connect(NULL, options, &none), "ttl must be from");
    OK(dlock_client_options_set(options, "ttl", "10"));
    REFUSED(dlock_connect(NULL, options, &none), "with a unit");

    // A message too long for its buffer is cut between characters.
    char name[4001] = {0};
    for (size_t at = 0; at < sizeof name - 1; at++)
        name[at] = "é"[at % 2];
    OK(dlock_client_options_set(options, "ttl", "10s"));
    OK(dlock_client_options_set(options, name, "1"));
    REFUSED(dlock_connect(NULL, options, &none), "unknown option");
    CHECK(strlen(dlock_last_error()) == 2046);

    CHECK(unsetenv("DLOCK_URL") == 0);
    REFUSED(dlock_connect(NULL, NULL, &none), "DLOCK_URL");
    CHECK(!none && !lease && strcmp(dlock_status_name(-1), "Unknown") == 0);
    dlock_client_options_free(options);
    dlock_acquire_options_free(terms);
    dlock_client_free(client);
}

CASE(client_options_take_effect) {
    dlock_client *plain = new_client(), *client;
    dlock_client_options *options = dlock_client_options_new();
    OK(dlock_client_options_set(options, "prefix", "a&b:"));
    OK(dlock_client_options_set_ms(options, "ttl", 200000));
    OK(dlock_connect(getenv("DLOCK_URL"), options, &client));
    dlock_client_options_free(options);
    dlock_lease *lease = hold(client, "job");
    CHECK(strcmp(dlock_lease_name(lease), "job") == 0 && dlock_lease_remaining_ms(lease) > 100000);
    CHECK(is_free(plain, "job") && !is_free(plain, "a&b:job"));
    dlock_lease_free(lease);
    dlock_client_free(client);
    dlock_client_free(plain);
}

static void *fail_elsewhere(void *unused) {
    CHECK(*dlock_last_error() == '\0');
    REFUSED(dlock_close(NULL), "client");
    return unused;
}

CASE(the_message_is_per_thread_and_survives_cleanup) {
    dlock_client *client = new_client();
    dlock_lease *lease = hold_for(client, "job", 1);
    UNTIL(!dlock_lease_valid(lease));
    REFUSED(dlock_release(NULL), "lease is NULL");
    pthread_join(start_thread(fail_elsewhere, NULL), NULL);
    dlock_lease_free(lease);
    dlock_client_free(client);
    CHECK(strcmp(dlock_last_error(), "lease is NULL") == 0);
}

CASE(a_second_release_does_nothing) {
    dlock_client *client = new_client();
    dlock_lease *first = hold(client, "job");
    OK(dlock_release(first));
    dlock_lease *second = hold(client, "job");
    outcome again = {0};
    OK(dlock_release(first));
    OK(dlock_release_nowait(first));
    OK(dlock_release_async(first, note_done, &again));
    OK(await(&again));
    FAILS(dlock_lease_check(first), DLOCK_LOCK_LOST, "released");
    dlock_lease_free(first);
    CHECK(!is_free(client, "job"));
    dlock_lease_free(second);
    dlock_client_free(client);
}

CASE(a_lease_outlives_its_client_and_free_releases) {
    dlock_client *client = new_client(), *rival = new_client();
    dlock_lease *lease = hold(client, "job");
    dlock_client_free(client);
    CHECK(!is_free(rival, "job") && dlock_lease_valid(lease));
    dlock_lease_free(lease);
    UNTIL(is_free(rival, "job"));
    dlock_client_free(rival);
}

static void *wait_for_close(void *client) {
    dlock_lease *lease;
    FAILS(dlock_acquire(client, "job", NULL, &lease), DLOCK_CLOSED, "closed");
    return NULL;
}

CASE(close_while_twenty_threads_wait) {
    dlock_client *client = new_client(), *rival = new_client();
    dlock_lease *theirs = hold(rival, "job"), *ours = hold(client, "ours");
    pthread_t threads[20];
    outcome waits[20] = {{0}}, loss = {0};
    OK(dlock_lease_on_lost(ours, note_lost, &loss));
    for (int n = 0; n < 20; n++) {
        threads[n] = start_thread(wait_for_close, client);
        OK(dlock_acquire_async(client, "job", NULL, note_acquired, &waits[n]));
    }
    meet("claims job 41");
    OK(dlock_close(client));
    OK(dlock_close(client));
    for (int n = 0; n < 20; n++) {
        pthread_join(threads[n], NULL);
        CHECK(await(&waits[n]) == DLOCK_CLOSED && !waits[n].lease);
    }
    FAILS(dlock_release(ours), DLOCK_LOCK_LOST, "closed");
    CHECK(is_free(rival, "ours") && await(&loss) && strstr(loss.message, "closed"));
    dlock_lease_free(ours);
    dlock_lease_free(theirs);
    dlock_client_free(client);
    dlock_client_free(rival);
}

CASE(a_panic_is_internal_and_loses_the_leases) {
    dlock_client *client = new_client();
    dlock_lease *lease = hold(client, "job");
    outcome wait = {0}, loss = {0};
    OK(dlock_lease_on_lost(lease, note_lost, &loss));
    OK(dlock_acquire_async(client, "job", NULL, note_acquired, &wait));
    FAILS(dlock_test_panic(client), DLOCK_INTERNAL, "a bug in dlock");
    CHECK(!dlock_lease_valid(lease) && await(&loss) && await(&wait) == DLOCK_INTERNAL);
    CHECK(is_free(client, "other"));
    dlock_lease_free(lease);
    dlock_client_free(client);
}
