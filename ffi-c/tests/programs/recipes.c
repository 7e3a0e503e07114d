// What is particular to C in the recipes: arguments, ownership, and how a wait ends.

#include "support.h"

static const char *const names[] = {"b", "a", "b"};

static bool give_up(void *data, const dlock_entry *seen, dlock_update *update) {
    (void)data, (void)seen;
    REFUSED(dlock_update_set(update, NULL, 1), "value is NULL");
    OK(dlock_update_set(update, "unwanted", 8));
    return false;
}

static bool set_nothing(void *data, const dlock_entry *seen, dlock_update *update) {
    (void)data, (void)seen, (void)update;
    return true;
}

static void null_in_calls_for_leases(const dlock_client *client) {
    const char *holed[] = {"a", NULL};
    dlock_lease *lease = NULL;
    outcome never = {0};
    REFUSED(dlock_lock_all(NULL, names, 3, NULL, &lease), "client is NULL");
    REFUSED(dlock_lock_all(client, NULL, 3, NULL, &lease), "names is NULL");
    REFUSED(dlock_lock_all(client, NULL, 0, NULL, &lease), "no lock names");
    REFUSED(dlock_lock_all(client, holed, 2, NULL, &lease), "a name is NULL");
    REFUSED(dlock_lock_all(client, names, SIZE_MAX, NULL, &lease), "names cannot be");
    REFUSED(dlock_lock_all(client, names, 3, NULL, NULL), "lease_out is NULL");
    REFUSED(dlock_try_lock_all(NULL, names, 3, NULL, &lease), "client is NULL");
    REFUSED(dlock_try_lock_all(client, NULL, 3, NULL, &lease), "names is NULL");
    REFUSED(dlock_try_lock_all(client, names, 3, NULL, NULL), "lease_out is NULL");
    REFUSED(dlock_lock_all_async(NULL, names, 3, NULL, note_acquired, &never), "client is NULL");
    REFUSED(dlock_lock_all_async(client, NULL, 3, NULL, note_acquired, &never), "names is NULL");
    REFUSED(dlock_lock_all_async(client, names, 3, NULL, NULL, NULL), "callback is NULL");
    REFUSED(dlock_once(NULL, "a", 1, NULL, &lease), "client is NULL");
    REFUSED(dlock_once(client, NULL, 1, NULL, &lease), "name is NULL");
    REFUSED(dlock_once(client, "a", -1, NULL, &lease), "cooldown must not be negative");
    REFUSED(dlock_once(client, "a", 1, NULL, NULL), "lease_out is NULL");
    REFUSED(dlock_once_async(NULL, "a", 1, NULL, note_acquired, &never), "client is NULL");
    REFUSED(dlock_once_async(client, NULL, 1, NULL, note_acquired, &never), "name is NULL");
    REFUSED(dlock_once_async(client, "a", 1, NULL, NULL, NULL), "callback is NULL");
    REFUSED(dlock_election_campaign(NULL, "a", "", NULL, &lease), "client is NULL");
    REFUSED(dlock_election_campaign(client, NULL, "", NULL, &lease), "name is NULL");
    REFUSED(dlock_election_campaign(client, "a", NULL, NULL, &lease), "value is NULL");
    REFUSED(dlock_election_campaign(client, "a", "", NULL, NULL), "lease_out is NULL");
    REFUSED(dlock_election_campaign_async(NULL, "a", "", NULL, note_acquired, &never), "client");
    REFUSED(dlock_election_campaign_async(client, NULL, "", NULL, note_acquired, &never), "name");
    REFUSED(dlock_election_campaign_async(client, "a", NULL, NULL, note_acquired, &never), "value");
    REFUSED(dlock_election_campaign_async(client, "a", "", NULL, NULL, NULL), "callback is NULL");
    REFUSED(dlock_lease_downgrade(NULL), "lease is NULL");
    CHECK(!dlock_lease_token_of(NULL, "a") && !lease && peek(&never.calls) == 0);
}

static void null_in_cells(const dlock_client *client) {
    dlock_entry *entry = NULL;
    dlock_write_options *options = dlock_write_options_new();
    uint64_t version = 7;
    REFUSED(dlock_cell_get(NULL, "a", NULL, &entry), "client is NULL");
    REFUSED(dlock_cell_get(client, NULL, NULL, &entry), "name is NULL");
    REFUSED(dlock_cell_get(client, "a", NULL, NULL), "entry_out is NULL");
    REFUSED(dlock_cell_set(NULL, "a", "x", 1, NULL, &version), "client is NULL");
    REFUSED(dlock_cell_set(client, NULL, "x", 1, NULL, &version), "name is NULL");
    REFUSED(dlock_cell_set(client, "a", NULL, 1, NULL, &version), "value is NULL");
    REFUSED(dlock_cell_set(client, "a", "x", SIZE_MAX, NULL, &version), "value cannot be");
    REFUSED(dlock_cell_delete(NULL, "a", NULL), "client is NULL");
    REFUSED(dlock_cell_delete(client, NULL, NULL), "name is NULL");
    REFUSED(dlock_cell_changed(NULL, "a", 0, 0, NULL, &entry), "client is NULL");
    REFUSED(dlock_cell_changed(client, NULL, 0, 0, NULL, &entry), "name is NULL");
    REFUSED(dlock_cell_changed(client, "a", UINT64_MAX, 0, NULL, &entry), "version must not be");
    REFUSED(dlock_cell_changed(client, "a", 0, -1, NULL, &entry), "timeout must not be negative");
    REFUSED(dlock_cell_changed(client, "a", 0, 0, NULL, NULL), "entry_out is NULL");
    REFUSED(dlock_cell_update(NULL, "a", give_up, NULL, NULL, &version), "client is NULL");
    REFUSED(dlock_cell_update(client, NULL, give_up, NULL, NULL, &version), "name is NULL");
    REFUSED(dlock_cell_update(client, "a", NULL, NULL, NULL, &version), "callback is NULL");
    REFUSED(dlock_cell_update(client, "a", set_nothing, NULL, NULL, &version), "set no value");
    REFUSED(dlock_update_set(NULL, "x", 1), "update is NULL");
    REFUSED(dlock_write_options_set_if_version(NULL, 1), "options is NULL");
    REFUSED(dlock_write_options_set_if_version(options, UINT64_MAX), "must not be negative");
    REFUSED(dlock_write_options_set_token(NULL, 1), "options is NULL");
    REFUSED(dlock_write_options_set_cancel(NULL, NULL), "options is NULL");
    // The token of a NULL lease must not make an unfenced write.
    OK(dlock_write_options_set_token(options, dlock_lease_token(NULL)));
    REFUSED(dlock_cell_set(client, "a", "x", 1, options, &version), "token");
    CHECK(!dlock_entry_value(NULL) && !dlock_entry_size(NULL) && !dlock_entry_version(NULL));
    CHECK(!dlock_entry_written_ms(NULL) && !entry && version == 7);
    dlock_entry_free(NULL);
    dlock_write_options_free(NULL);
    dlock_write_options_free(options);
}

CASE(null_in_every_argument_of_a_recipe) {
    dlock_client *client = new_client();
    null_in_calls_for_leases(client);
    null_in_cells(client);

    dlock_leader *leader = NULL;
    REFUSED(dlock_election_leader(NULL, "a", NULL, &leader), "client is NULL");
    REFUSED(dlock_election_leader(client, NULL, NULL, &leader), "name is NULL");
    REFUSED(dlock_election_leader(client, "a", NULL, NULL), "leader_out is NULL");
    REFUSED(dlock_election_changed(NULL, "a", 0, 0, NULL, &leader), "client is NULL");
    REFUSED(dlock_election_changed(client, NULL, 0, 0, NULL, &leader), "name is NULL");
    REFUSED(dlock_election_changed(client, "a", 0, 0, NULL, NULL), "leader_out is NULL");
    CHECK(!dlock_leader_value(NULL) && !dlock_leader_token(NULL));
    dlock_leader_free(NULL);

    uint64_t left = 7;
    REFUSED(dlock_latch_count_down(NULL, "a", 1, NULL, NULL, &left), "client is NULL");
    REFUSED(dlock_latch_count_down(client, NULL, 1, NULL, NULL, &left), "name is NULL");
    REFUSED(dlock_latch_remaining(NULL, "a", 1, NULL, &left), "client is NULL");
    REFUSED(dlock_latch_remaining(client, NULL, 1, NULL, &left), "name is NULL");
    REFUSED(dlock_latch_remaining(client, "a", 1, NULL, NULL), "remaining_out is NULL");
    REFUSED(dlock_latch_wait(NULL, "a", 1, 0, NULL), "client is NULL");
    REFUSED(dlock_latch_wait(client, NULL, 1, 0, NULL), "name is NULL");
    REFUSED(dlock_latch_delete(NULL, "a", 1, NULL), "client is NULL");
    REFUSED(dlock_latch_delete(client, NULL, 1, NULL), "name is NULL");

    char stripe[13] = "";
    REFUSED(dlock_stripe(NULL, "k", 1, sizeof stripe, stripe), "name is NULL");
    REFUSED(dlock_stripe("a", NULL, 1, sizeof stripe, stripe), "key is NULL");
    REFUSED(dlock_stripe("a", "k", 1, sizeof stripe, NULL), "name_out is NULL");
    REFUSED(dlock_stripe("a", "123456789", UINT32_MAX, 12, stripe), "needs 13");
    CHECK(!leader && left == 7 && !*stripe && is_free(client, "a"));
    OK(dlock_stripe("a", "123456789", UINT32_MAX, sizeof stripe, stripe));
    CHECK(strcmp(stripe, "a:3421780262") == 0);
    dlock_client_free(client);
}

static pthread_t main_thread;

// Writes the cell behind the update's back the first time, so that it must run again.
static bool meddle(void *client, const dlock_entry *seen, dlock_update *update) {
    CHECK(pthread_equal(pthread_self(), main_thread));
    if (!seen) OK(dlock_cell_set(client, "cell", NULL, 0, NULL, NULL));
    return !dlock_update_set(update, seen ? "\xff\0z" : "old", 3);
}

static void use_a_cell(dlock_client *client) {
    dlock_entry *entry, *same;
    uint64_t version;
    main_thread = pthread_self();
    OK(dlock_cell_update(client, "cell", meddle, client, NULL, &version));
    FAILS(dlock_cell_update(client, "cell", give_up, NULL, NULL, NULL), DLOCK_CANCELLED, "gave up");
    OK(dlock_cell_changed(client, "cell", 0, DLOCK_FOREVER, NULL, &entry));
    CHECK(dlock_entry_size(entry) == 3 && memcmp(dlock_entry_value(entry), "\xff\0z", 4) == 0);
    CHECK(dlock_entry_version(entry) == version);
    CHECK(llabs(dlock_entry_written_ms(entry) / 1000 - time(NULL)) < 60);
    same = entry;
    FAILS(dlock_cell_changed(client, "cell", version, 1, NULL, &same), DLOCK_TIMEOUT, "changed");
    CHECK(same == entry);

    dlock_write_options *options = dlock_write_options_new();
    OK(dlock_write_options_set_if_version(options, 0));
    FAILS(dlock_cell_set(client, "cell", "x", 1, options, NULL), DLOCK_CONFLICT, "has version");
    OK(dlock_write_options_set_if_version(options, version));
    OK(dlock_cell_delete(client, "cell", options));
    OK(dlock_cell_get(client, "cell", NULL, &same));
    CHECK(!same);
    dlock_write_options_free(options);
    dlock_entry_free(entry);
}

static void use_leases(const dlock_client *client) {
    dlock_lease *lease, *none = NULL;
    dlock_acquire_options *options = dlock_acquire_options_new();
    OK(dlock_acquire_options_set_timeout_ms(options, DLOCK_FOREVER));
    OK(dlock_lock_all(client, names, 3, options, &lease));
    CHECK(dlock_lease_token_of(lease, "b") == dlock_lease_token(lease));
    CHECK(dlock_lease_token_of(lease, "a") && !dlock_lease_token_of(lease, "c"));
    CHECK(!dlock_lease_token_of(lease, NULL));
    FAILS(dlock_try_lock_all(client, names, 3, options, &none), DLOCK_TIMEOUT, "\"a\"");
    OK(dlock_lease_downgrade(lease));
    dlock_lease_free(lease);

    outcome ran = {0}, skipped = {0};
    OK(dlock_once_async(client, "job", 600000, NULL, note_acquired, &ran));
    OK(await(&ran));
    OK(dlock_release(ran.lease));
    dlock_lease_free(ran.lease);
    FAILS(dlock_once(client, "job", 600000, NULL, &none), DLOCK_TIMEOUT, "cooldown");
    OK(dlock_once_async(client, "job", 600000, NULL, note_acquired, &skipped));
    CHECK(await(&skipped) == DLOCK_TIMEOUT && !skipped.lease && !none);

    dlock_leader *leader;
    OK(dlock_acquire_options_set_label(options, "a label"));
    OK(dlock_election_campaign(client, "chief", "me", options, &lease));
    OK(dlock_election_leader(client, "chief", NULL, &leader));
    CHECK(strcmp(dlock_leader_value(leader), "me") == 0);
    uint64_t token = dlock_leader_token(leader);
    CHECK(token == dlock_lease_token(lease));
    dlock_leader_free(leader);
    dlock_lease_free(lease);
    OK(dlock_election_changed(client, "chief", token, DLOCK_FOREVER, NULL, &leader));
    CHECK(!leader);
    dlock_acquire_options_free(options);
}

static void *trigger_soon(void *cancel) {
    usleep(50000);
    dlock_cancel_trigger(cancel);
    return NULL;
}

static void cancel_waits(const dlock_client *client) {
    dlock_cancel *stop = dlock_cancel_new();
    dlock_entry *entry;
    dlock_leader *leader;
    OK(dlock_latch_count_down(client, "latch", 2, NULL, stop, NULL));
    pthread_t thread = start_thread(trigger_soon, stop);
    CHECK(dlock_latch_wait(client, "latch", 2, DLOCK_FOREVER, stop) == DLOCK_CANCELLED);
    CHECK(dlock_cell_changed(client, "a", 0, DLOCK_FOREVER, stop, &entry) == DLOCK_CANCELLED);
    CHECK(dlock_election_changed(client, "z", 0, DLOCK_FOREVER, stop, &leader) == DLOCK_CANCELLED);
    pthread_join(thread, NULL);
    dlock_cancel_free(stop);
}

// One case, since each costs a start of Valgrind.
CASE(recipes_give_their_outputs_and_leak_nothing) {
    dlock_client *client = new_client();
    use_a_cell(client);
    use_leases(client);
    cancel_waits(client);
    dlock_client_free(client);
}
