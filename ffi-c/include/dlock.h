// dlock: distributed locks that are fenced, fair and self-renewing. MIT OR Apache-2.0.
//
// Errors. A call that can fail returns a dlock_status, and dlock_last_error() has its message.
// An output is the last argument, and is written only on success. NULL is DLOCK_INVALID_ARGUMENT
// unless the function gives it a meaning. A `cancel` may always be NULL, and so may an array of
// length 0. Each _free function ignores NULL.
//
// Ownership. Free each handle once, with its _free function, and in any order. Text is UTF-8 that
// ends in NUL. dlock copies text, values and options, and keeps none of your pointers but a
// callback and its user_data. Text that dlock gives you is not yours to free.
//
// Threads. Any threads may use a handle at once, except that changing options, or freeing any
// handle, must not overlap another use of it. Blocking calls do their I/O on the calling thread,
// and are not pthread cancellation points. Leases renew on a thread of dlock's.
//
// Callbacks run on threads of dlock's that do nothing else, perhaps several at once, and perhaps
// before the call that set them has returned. They may block, and may call dlock. They must not
// throw or longjmp. Their message lasts until they return. Only the callback of dlock_cell_update
// runs on the calling thread.
//
// An _async function never blocks. If it returns DLOCK_OK, its callback runs exactly once, unless
// the process exits first; that is the last use of user_data, and the callback may free the call's
// arguments. If it returns anything else, nothing was started and the callback never runs.
//
// fork. In the child, inherited leases are lost, inherited clients connect afresh, and none of the
// parent's callbacks runs.
//
// exit. After the program's atexit handlers and destructors, stdio is flushed and leases are
// released, if it has no other thread left. Otherwise they lapse within a ttl, since a thread may
// be working under one.

#ifndef DLOCK_H
#define DLOCK_H

// Generated from ffi-c/src by `make format-c`.

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

// The timeout of a wait without end.
#define DLOCK_FOREVER INT64_MAX

// The outcome of a call. The numbers never change.
typedef enum {
    // Success.
    DLOCK_OK = 0,
    // The lock is busy, or stayed so until the timeout, and the message says who holds it. Or a
    // job is skipped, or another wait has run out.
    DLOCK_TIMEOUT = 1,
    // The lease ended before its release. The message says why.
    DLOCK_LOCK_LOST = 2,
    // The store could not be reached, or cannot serve locks now.
    DLOCK_UNAVAILABLE = 3,
    // The store refused the credentials or a permission.
    DLOCK_DENIED = 4,
    // The store or this build cannot do that.
    DLOCK_UNSUPPORTED = 5,
    // A NULL, or a bad address, name, option or duration.
    DLOCK_INVALID_ARGUMENT = 6,
    // A cell refused a write: it has another version, or has seen a higher token.
    DLOCK_CONFLICT = 7,
    // The call's cancel handle was triggered, or an update's callback gave up.
    DLOCK_CANCELLED = 8,
    // The client is closed.
    DLOCK_CLOSED = 9,
    // A bug in dlock. The client's leases are lost, and it starts afresh at its next call.
    DLOCK_INTERNAL = 10,
} dlock_status;

// How much a diagnostic matters.
typedef enum {
    // A bug in dlock, or a lack of resources.
    DLOCK_LOG_ERROR = 1,
    // A lost lease, a broken connection, or a likely mistake.
    DLOCK_LOG_WARNING = 2,
    // A change of state, such as a reconnection.
    DLOCK_LOG_INFO = 3,
    // Detail.
    DLOCK_LOG_DEBUG = 4,
} dlock_log_level;

// An acquire's options. One set may serve any number of calls.
typedef struct dlock_acquire_options dlock_acquire_options;

// Cancels the calls that it was given to. Once triggered, it stays so.
typedef struct dlock_cancel dlock_cancel;

// One holder or waiter. It and its text last as long as the `dlock_claims` that it is part of.
typedef struct dlock_claim dlock_claim;

// A lock's holders, and then its waiters in their order, when the store was asked.
typedef struct dlock_claims dlock_claims;

// A connection to a lock store. One is enough for a process.
typedef struct dlock_client dlock_client;

// A client's options. They take precedence over those in the address's query.
typedef struct dlock_client_options dlock_client_options;

// What a credentials callback fills in. It lasts only until the callback returns.
typedef struct dlock_credentials dlock_credentials;

// A cell's value at one version. NULL stands for no value.
typedef struct dlock_entry dlock_entry;

// Durations in seconds, counted as Prometheus counts them. It lasts as long as its
// `dlock_metrics`.
typedef struct dlock_histogram dlock_histogram;

// Who led an election when the store was asked. NULL stands for nobody.
typedef struct dlock_leader dlock_leader;

// A granted lock. It renews itself until it is released or lost.
typedef struct dlock_lease dlock_lease;

// What one client had done in this process when it was asked. A name in `dlock_lock_all` counts
// as a lock, and a re-entry does not.
typedef struct dlock_metrics dlock_metrics;

// Who holds a lease, for re-entry.
typedef struct dlock_owner dlock_owner;

// Some of the names of locks in use, in no order.
typedef struct dlock_page dlock_page;

// What an update callback fills in. It lasts only until the callback returns.
typedef struct dlock_update dlock_update;

// The options of `dlock_cell_set` and `dlock_cell_delete`. One set may serve any number of calls.
typedef struct dlock_write_options dlock_write_options;

// Ends an asynchronous call for a lease. With `DLOCK_OK`, `lease` is yours to free and `message`
// is "". Otherwise `lease` is NULL.
typedef void (*dlock_acquire_callback)(void *user_data,
                                       dlock_status status,
                                       dlock_lease *lease,
                                       const char *message);

// Ends any other asynchronous call. With `DLOCK_OK`, `message` is "".
typedef void (*dlock_done_callback)(void *user_data, dlock_status status, const char *message);

// Sets the login for one new connection, and returns whether it could.
typedef bool (*dlock_credentials_callback)(void *user_data, dlock_credentials *credentials);

// Says that dlock has made its last use of `user_data`.
typedef void (*dlock_free_callback)(void *user_data);

// Says that a lease is lost, and why.
typedef void (*dlock_lost_callback)(void *user_data, const char *message);

// Receives one diagnostic.
typedef void (*dlock_log_callback)(void *user_data, dlock_log_level level, const char *message);

// Gives `dlock_update_set` the value that follows `seen`, and returns true; or returns false to
// write nothing. `seen` is NULL if the cell has no value, and is not yours to free or keep.
typedef bool (*dlock_update_callback)(void *user_data, const dlock_entry *seen, dlock_update *update);

#ifdef __cplusplus
extern "C" {
#endif // __cplusplus

// Waits for the lock `name`, in arrival order. NULL `options` mean an exclusive lock and a wait
// without end. A signal does not end the wait, but its handler can: see `dlock_cancel_trigger`.
dlock_status dlock_acquire(const dlock_client *client,
                           const char *name,
                           const dlock_acquire_options *options,
                           dlock_lease **lease_out);

// `dlock_acquire` with a timeout of 0, whatever the options say. Busy is `DLOCK_TIMEOUT`, so
// `DLOCK_OK` always means that the lock is held.
dlock_status dlock_try_acquire(const dlock_client *client,
                               const char *name,
                               const dlock_acquire_options *options,
                               dlock_lease **lease_out);

// `dlock_acquire` with a callback. For a try, set a timeout of 0.
dlock_status dlock_acquire_async(const dlock_client *client,
                                 const char *name,
                                 const dlock_acquire_options *options,
                                 dlock_acquire_callback callback,
                                 void *user_data);

// Waits for all the `count` locks in `names` under one timeout, free of deadlock whatever their
// order. Losing one loses the lease. `dlock_lease_token_of` has the token of each.
dlock_status dlock_lock_all(const dlock_client *client,
                            const char *const *names,
                            size_t count,
                            const dlock_acquire_options *options,
                            dlock_lease **lease_out);

// `dlock_lock_all` with a timeout of 0, whatever the options say. Busy is `DLOCK_TIMEOUT`.
dlock_status dlock_try_lock_all(const dlock_client *client,
                                const char *const *names,
                                size_t count,
                                const dlock_acquire_options *options,
                                dlock_lease **lease_out);

// `dlock_lock_all` with a callback. For a try, set a timeout of 0.
dlock_status dlock_lock_all_async(const dlock_client *client,
                                  const char *const *names,
                                  size_t count,
                                  const dlock_acquire_options *options,
                                  dlock_acquire_callback callback,
                                  void *user_data);

// Lets one caller run the job `name`, and waits for no other. While the job runs, and for
// `cooldown_ms` after it started, the rest get `DLOCK_TIMEOUT`, so `DLOCK_OK` always means that
// the lease is held. The options' timeout and owner are not used.
dlock_status dlock_once(const dlock_client *client,
                        const char *name,
                        int64_t cooldown_ms,
                        const dlock_acquire_options *options,
                        dlock_lease **lease_out);

// `dlock_once` with a callback.
dlock_status dlock_once_async(const dlock_client *client,
                              const char *name,
                              int64_t cooldown_ms,
                              const dlock_acquire_options *options,
                              dlock_acquire_callback callback,
                              void *user_data);

// Waits to lead the election `name`. `value`, of up to 256 bytes, is what observers see, and takes
// the place of the options' label. Release the lease to resign.
dlock_status dlock_election_campaign(const dlock_client *client,
                                     const char *name,
                                     const char *value,
                                     const dlock_acquire_options *options,
                                     dlock_lease **lease_out);

// `dlock_election_campaign` with a callback.
dlock_status dlock_election_campaign_async(const dlock_client *client,
                                           const char *name,
                                           const char *value,
                                           const dlock_acquire_options *options,
                                           dlock_acquire_callback callback,
                                           void *user_data);

// Makes a cancel handle. Never NULL.
dlock_cancel *dlock_cancel_new(void);

// Ends every present and future call that has this handle with `DLOCK_CANCELLED`, and withdraws
// its claim. A call that has just been granted may still succeed. NULL does nothing.
//
// This never blocks, and is async-signal-safe: a SIGINT handler may call it.
void dlock_cancel_trigger(const dlock_cancel *cancel);

// Whether the handle has been triggered. False for NULL. Async-signal-safe.
bool dlock_cancel_triggered(const dlock_cancel *cancel);

// Frees the handle without triggering it. Options and calls that have it are not affected.
void dlock_cancel_free(dlock_cancel *cancel);

// Reads the cell `name`. The entry is yours to free, and is NULL if the cell has no value.
dlock_status dlock_cell_get(const dlock_client *client,
                            const char *name,
                            const dlock_cancel *cancel,
                            dlock_entry **entry_out);

// Writes the `size` bytes at `value`, up to 64 KiB. `DLOCK_CONFLICT` if a condition in `options`
// does not hold; NULL sets none. `version_out` may be NULL. After `DLOCK_UNAVAILABLE` or
// `DLOCK_CANCELLED` the write may have landed, once.
dlock_status dlock_cell_set(const dlock_client *client,
                            const char *name,
                            const void *value,
                            size_t size,
                            const dlock_write_options *options,
                            uint64_t *version_out);

// Removes the value, with options as for `dlock_cell_set`. A cell without a value is no conflict.
// With a token the cell keeps its fence; without one, nothing is left of it.
dlock_status dlock_cell_delete(const dlock_client *client,
                               const char *name,
                               const dlock_write_options *options);

// Waits until the cell's version is not `version`, where 0 stands for no value, and gives what
// `dlock_cell_get` would. Versions that come and go quickly may be missed.
dlock_status dlock_cell_changed(const dlock_client *client,
                                const char *name,
                                uint64_t version,
                                int64_t timeout_ms,
                                const dlock_cancel *cancel,
                                dlock_entry **entry_out);

// Whether it holds the lock. Otherwise it waits. False for NULL.
bool dlock_claim_granted(const dlock_claim *claim);

// Whether it is a reader's. False for NULL.
bool dlock_claim_shared(const dlock_claim *claim);

// The semaphore's limit. 0 if the claim is not for a permit, and for NULL.
int64_t dlock_claim_limit(const dlock_claim *claim);

// A dlock holder's token, for `dlock_revoke`. 0 for any other claim, and for NULL.
uint64_t dlock_claim_token(const dlock_claim *claim);

// Whether it has been revoked, and is only waiting for its holder to be told. False for NULL.
bool dlock_claim_revoked(const dlock_claim *claim);

// What it is, if it is not dlock's. Otherwise NULL, as for NULL.
const char *dlock_claim_foreign(const dlock_claim *claim);

// Its machine's name. NULL if that is unknown, and for NULL.
const char *dlock_claim_host(const dlock_claim *claim);

// Its process. 0 if that is unknown, and for NULL.
int64_t dlock_claim_pid(const dlock_claim *claim);

// Its binding's language. NULL if that is unknown, and for NULL.
const char *dlock_claim_language(const dlock_claim *claim);

// The label that it was given. NULL if it has none, and for NULL.
const char *dlock_claim_label(const dlock_claim *claim);

// The time since it joined the queue. -1 if that is unknown, and for NULL.
int64_t dlock_claim_age_ms(const dlock_claim *claim);

// How long the store keeps it if it is not renewed. -1 if that is unknown, and for NULL.
int64_t dlock_claim_remaining_ms(const dlock_claim *claim);

// Makes a client and connects it, retrying until `connect_timeout`. A NULL `url` means the
// variable DLOCK_URL, and NULL `options` the defaults.
dlock_status dlock_connect(const char *url,
                           const dlock_client_options *options,
                           dlock_client **client_out);

// Like `dlock_connect`, but never blocks: the client connects at its first use.
dlock_status dlock_client_new(const char *url,
                              const dlock_client_options *options,
                              dlock_client **client_out);

// Connects now, unless the client is connected. `cancel` may be NULL.
dlock_status dlock_ready(const dlock_client *client, const dlock_cancel *cancel);

// `dlock_ready` with a callback.
dlock_status dlock_ready_async(const dlock_client *client,
                               const dlock_cancel *cancel,
                               dlock_done_callback callback,
                               void *user_data);

// Makes every lease of the client lost, then releases them, and waits for the store up to
// `connect_timeout`. Waiting and later calls fail with `DLOCK_CLOSED`. It frees no handle.
dlock_status dlock_close(const dlock_client *client);

// `dlock_close` with a callback.
dlock_status dlock_close_async(const dlock_client *client,
                               dlock_done_callback callback,
                               void *user_data);

// Frees the handle, without blocking. It does not close the client: leases stay held and
// asynchronous calls go on, and the connection ends after the last of them.
void dlock_client_free(dlock_client *client);

// Has `callback` asked for the login of each new connection, as cloud IAM tokens need. It runs on
// threads of dlock's, perhaps on several at once, and may block. That can be after the client is
// freed, so `user_data` must stay valid until `free_user_data` is called. That may be NULL, and
// must not call dlock.
dlock_status dlock_client_options_set_credentials(dlock_client_options *options,
                                                  dlock_credentials_callback callback,
                                                  void *user_data,
                                                  dlock_free_callback free_user_data);

// Copies in a user name and a password. For one that is NULL, the client's own is used.
dlock_status dlock_credentials_set(dlock_credentials *credentials,
                                   const char *username,
                                   const char *password);

// Reads who leads the election `name`. The leader is yours to free, and is NULL if nobody leads.
// One that has died is reported until its lease lapses.
dlock_status dlock_election_leader(const dlock_client *client,
                                   const char *name,
                                   const dlock_cancel *cancel,
                                   dlock_leader **leader_out);

// Waits until the leader's token is not `token`, where 0 stands for nobody, and gives what
// `dlock_election_leader` would. Short terms may be missed.
dlock_status dlock_election_changed(const dlock_client *client,
                                    const char *name,
                                    uint64_t token,
                                    int64_t timeout_ms,
                                    const dlock_cancel *cancel,
                                    dlock_leader **leader_out);

// What the leader campaigned with. It lasts as long as `leader`. NULL for NULL.
const char *dlock_leader_value(const dlock_leader *leader);

// The token of the leader's lease, which is above every earlier leader's. 0 for NULL.
uint64_t dlock_leader_token(const dlock_leader *leader);

// Frees the handle. The election is not affected.
void dlock_leader_free(dlock_leader *leader);

// The value's bytes, and then a NUL that its size does not count, so that text is a C string. They
// last as long as `entry`. NULL for NULL.
const char *dlock_entry_value(const dlock_entry *entry);

// How many bytes the value has. 0 for NULL.
size_t dlock_entry_size(const dlock_entry *entry);

// Positive, below 2^53, and above all the cell's earlier versions, even across a delete. 0 for
// NULL, which is also how a condition or a wait says "no value".
uint64_t dlock_entry_version(const dlock_entry *entry);

// When the value was written, since 1970 on the store's clock. 0 for NULL.
int64_t dlock_entry_written_ms(const dlock_entry *entry);

// Frees the entry.
void dlock_entry_free(dlock_entry *entry);

// Counts one arrival at the latch `name`, which opens after `count`; all its users must give the
// same. However many calls give one `key`, they count once. `key` and `remaining_out` may be NULL.
dlock_status dlock_latch_count_down(const dlock_client *client,
                                    const char *name,
                                    int64_t count,
                                    const char *key,
                                    const dlock_cancel *cancel,
                                    uint64_t *remaining_out);

// Reads how many have yet to arrive.
dlock_status dlock_latch_remaining(const dlock_client *client,
                                   const char *name,
                                   int64_t count,
                                   const dlock_cancel *cancel,
                                   uint64_t *remaining_out);

// Waits until all have arrived. The latch stays open until it is deleted.
dlock_status dlock_latch_wait(const dlock_client *client,
                              const char *name,
                              int64_t count,
                              int64_t timeout_ms,
                              const dlock_cancel *cancel);

// Removes the latch, so that its name starts again from `count`. A waiter that has not yet seen it
// open goes on waiting.
dlock_status dlock_latch_delete(const dlock_client *client,
                                const char *name,
                                int64_t count,
                                const dlock_cancel *cancel);

// The fencing token: positive, below 2^53, and above that of every earlier conflicting grant.
// Of several locks, this is the token of the first that was given. 0 for NULL.
uint64_t dlock_lease_token(const dlock_lease *lease);

// The token of the lock `name`. 0 if that is not one of the lease's locks, and for NULL.
uint64_t dlock_lease_token_of(const dlock_lease *lease, const char *name);

// The lock's name, without the client's prefix; of several, the first that was given. It lasts as
// long as `lease`. NULL for NULL.
const char *dlock_lease_name(const dlock_lease *lease);

// The owner, for `dlock_acquire_options_set_owner`. It lasts as long as `lease`. NULL for NULL.
const dlock_owner *dlock_lease_owner(const dlock_lease *lease);

// Whether the lock is still held, worked out locally. This turns false before a rival can be
// granted, and stays so. False for NULL.
bool dlock_lease_valid(const dlock_lease *lease);

// How long the lease stays valid if no further renewal succeeds, rounded down. 0 for NULL.
int64_t dlock_lease_remaining_ms(const dlock_lease *lease);

// Fails with `DLOCK_LOCK_LOST`, and the reason, unless the lease is valid.
dlock_status dlock_lease_check(const dlock_lease *lease);

// Has `callback` run once if the lease is, or has been, lost. A release is no loss. A lease has
// one such callback: this replaces the previous one, and NULL only removes it.
//
// When this or `dlock_lease_free` returns, the previous callback will not start and is not
// running, unless it is the caller. So it must not be waiting for a mutex that the caller holds.
dlock_status dlock_lease_on_lost(const dlock_lease *lease,
                                 dlock_lost_callback callback,
                                 void *user_data);

// Turns an exclusive lease into a shared one, with the same token and nobody in between. From this
// call on, count it as shared, even after `DLOCK_UNAVAILABLE`.
dlock_status dlock_lease_downgrade(const dlock_lease *lease);

// Releases the lock and waits for the store's answer: `DLOCK_LOCK_LOST` if the lease had lapsed.
// An unreachable store is no error: this returns by `connect_timeout`, and the release is retried
// in the background. A second release does nothing. The handle must still be freed.
dlock_status dlock_release(const dlock_lease *lease);

// Releases without waiting for the answer. `DLOCK_LOCK_LOST` if the lease is known to be lost.
dlock_status dlock_release_nowait(const dlock_lease *lease);

// `dlock_release` with a callback. The lease may be freed without waiting for it.
dlock_status dlock_release_async(const dlock_lease *lease,
                                 dlock_done_callback callback,
                                 void *user_data);

// Removes the loss callback, waiting for it if it is running on another thread; releases the lock
// if it is still held, without waiting for the store; and frees the handle.
void dlock_lease_free(dlock_lease *lease);

// Sends the diagnostics of every client to `callback`, in order and one at a time, starting with
// any that were waiting for one. NULL turns them off. dlock prints nothing itself.
//
// When this returns, the previous callback will not start again and is not running, unless it
// is the caller. So do not hold a mutex here that it takes.
dlock_status dlock_set_log_callback(dlock_log_callback callback, void *user_data);

// Takes a snapshot, which asks nothing of the store and is yours to free. The figures start from
// zero after a fork, and are zero once the client is closed.
dlock_status dlock_client_metrics(const dlock_client *client, dlock_metrics **metrics_out);

// Leases that were handed to callers. 0 for NULL.
uint64_t dlock_metrics_grants(const dlock_metrics *metrics);

// Claims that had to queue. 0 for NULL.
uint64_t dlock_metrics_waits(const dlock_metrics *metrics);

// Waits that reached their timeout. A try that finds the lock busy is not one. 0 for NULL.
uint64_t dlock_metrics_timeouts(const dlock_metrics *metrics);

// Leases that ended without a release or a close. 0 for NULL.
uint64_t dlock_metrics_losses(const dlock_metrics *metrics);

// Renewals that the store failed, or that were under way when a connection broke. 0 for NULL.
uint64_t dlock_metrics_renewal_failures(const dlock_metrics *metrics);

// The time from each call to its grant. NULL for NULL.
const dlock_histogram *dlock_metrics_wait(const dlock_metrics *metrics);

// The time from each grant to its release or loss. NULL for NULL.
const dlock_histogram *dlock_metrics_hold(const dlock_metrics *metrics);

// Frees the snapshot, with its histograms.
void dlock_metrics_free(dlock_metrics *metrics);

// How many buckets there are. 0 for NULL.
size_t dlock_histogram_size(const dlock_histogram *histogram);

// The upper bound of the bucket at `index`, from 0. The last is infinity. 0 past the end, and for
// NULL.
double dlock_histogram_bound_seconds_at(const dlock_histogram *histogram, size_t index);

// How many durations were no longer than the bound at `index`. 0 past the end, and for NULL.
uint64_t dlock_histogram_count_at(const dlock_histogram *histogram, size_t index);

// How many durations there were. 0 for NULL.
uint64_t dlock_histogram_count(const dlock_histogram *histogram);

// The total of the durations. 0 for NULL.
double dlock_histogram_sum_seconds(const dlock_histogram *histogram);

// Reads the first 1,000 claims on the lock `name`. They are yours to free, even if there are none.
dlock_status dlock_inspect(const dlock_client *client,
                           const char *name,
                           const dlock_cancel *cancel,
                           dlock_claims **claims_out);

// How many claims there are. 0 for NULL.
size_t dlock_claims_size(const dlock_claims *claims);

// The claim at `index`, from 0. It lasts as long as `claims`. NULL past the end, and for NULL.
const dlock_claim *dlock_claims_at(const dlock_claims *claims, size_t index);

// Frees the handle, with each claim and its text. The lock is not affected.
void dlock_claims_free(dlock_claims *claims);

// Reads a page of the locks in use whose names start with `prefix`, which may be "". `cursor` is
// NULL for the first page, and then `dlock_page_next` of the one before. The page is yours to
// free. A name that comes or goes during the listing may be missed, or be given twice.
dlock_status dlock_list(const dlock_client *client,
                        const char *prefix,
                        const char *cursor,
                        const dlock_cancel *cancel,
                        dlock_page **page_out);

// How many names the page has. 0 for NULL.
size_t dlock_page_size(const dlock_page *page);

// The name at `index`, from 0. It lasts as long as `page`. NULL past the end, and for NULL.
const char *dlock_page_at(const dlock_page *page, size_t index);

// The cursor for the next page. It lasts as long as `page`. NULL for the last page, and for NULL.
const char *dlock_page_next(const dlock_page *page);

// Frees the page, with its names and its cursor.
void dlock_page_free(dlock_page *page);

// Takes the lock `name` from the holder with `token`. Its renewals are refused, and the next in
// line is granted once it has been told or its lease has run out. With `now` the next is granted
// at once, while the old holder may still believe that it holds.
//
// `found_out` says whether there was such a holder, and may be NULL. After `DLOCK_UNAVAILABLE` or
// `DLOCK_CANCELLED` the holder may have been revoked.
dlock_status dlock_revoke(const dlock_client *client,
                          const char *name,
                          uint64_t token,
                          bool now,
                          const dlock_cancel *cancel,
                          bool *found_out);

// Makes client options that are all at their defaults. Never NULL.
dlock_client_options *dlock_client_options_new(void);

// Sets any option, written as in an address's query but with no escaping: "password" to "a#b",
// or "ttl" to "30s". An unknown name or a bad value is refused when the client is made.
dlock_status dlock_client_options_set(dlock_client_options *options,
                                      const char *name,
                                      const char *value);

// Sets an option that is a duration, such as "ttl" or "connect_timeout".
dlock_status dlock_client_options_set_ms(dlock_client_options *options,
                                         const char *name,
                                         int64_t ms);

// Frees the options. Clients made with them are not affected.
void dlock_client_options_free(dlock_client_options *options);

// Makes acquire options that are all at their defaults. Never NULL.
dlock_acquire_options *dlock_acquire_options_new(void);

// Gives up with `DLOCK_TIMEOUT` after this long; 0 tries once. The default is `DLOCK_FOREVER`.
dlock_status dlock_acquire_options_set_timeout_ms(dlock_acquire_options *options, int64_t ms);

// Shares the lock with other shared claims: a read lock.
dlock_status dlock_acquire_options_set_shared(dlock_acquire_options *options, bool shared);

// Takes one of `limit` permits: a semaphore.
dlock_status dlock_acquire_options_set_limit(dlock_acquire_options *options, int64_t limit);

// Re-enters, with the same token, a lock that `owner` holds. NULL gives each call a new owner.
dlock_status dlock_acquire_options_set_owner(dlock_acquire_options *options,
                                             const dlock_owner *owner);

// Sets text that a rival's timeout shows beside the holder. NULL for none.
dlock_status dlock_acquire_options_set_label(dlock_acquire_options *options, const char *label);

// Loses the lease this long after its grant, in case its holder hangs.
dlock_status dlock_acquire_options_set_max_hold_ms(dlock_acquire_options *options, int64_t ms);

// Lets `cancel` end the wait. NULL for none.
dlock_status dlock_acquire_options_set_cancel(dlock_acquire_options *options,
                                              const dlock_cancel *cancel);

// Frees the options. Asynchronous calls that were started with them are not affected.
void dlock_acquire_options_free(dlock_acquire_options *options);

// Makes write options with no conditions. Never NULL.
dlock_write_options *dlock_write_options_new(void);

// Writes only if the cell has this version, where 0 stands for no value: the optimistic lock.
dlock_status dlock_write_options_set_if_version(dlock_write_options *options, uint64_t version);

// Writes only if no higher token has: the fenced resource. Give the tokens of one lock's exclusive
// leases.
dlock_status dlock_write_options_set_token(dlock_write_options *options, uint64_t token);

// Lets `cancel` end the call. The write may land all the same. NULL for none.
dlock_status dlock_write_options_set_cancel(dlock_write_options *options,
                                            const dlock_cancel *cancel);

// Frees the options.
void dlock_write_options_free(dlock_write_options *options);

// The message of this thread's last failed call, or "". It never holds a password. The next
// failure on this thread overwrites it, and it goes when the thread ends.
const char *dlock_last_error(void);

// The name that a `dlock_status` has in every language, such as "LockLost", or "Unknown". Static.
const char *dlock_status_name(int status);

// The version of the library, such as "1.2.3". Static.
const char *dlock_version(void);

// Writes the name of the lock, one of `stripes`, that guards `key`. It is the same in every
// language and release. `name_out` has room for `size` bytes; strlen(name) + 12 is always enough.
dlock_status dlock_stripe(const char *name,
                          const char *key,
                          int64_t stripes,
                          size_t size,
                          char *name_out);

// Makes a copy of the `size` bytes at `value` the cell's next value.
dlock_status dlock_update_set(dlock_update *update, const void *value, size_t size);

// Replaces the cell's value with what `callback` makes of it. The callback runs on this thread,
// and again whenever another writer came first. If it returns false, this returns
// `DLOCK_CANCELLED`. `version_out` may be NULL.
dlock_status dlock_cell_update(const dlock_client *client,
                               const char *name,
                               dlock_update_callback callback,
                               void *user_data,
                               const dlock_cancel *cancel,
                               uint64_t *version_out);

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus

#endif  /* DLOCK_H */
