//! Generated from dlock.udl by `make generate-jvm`. Do not edit.

use crate::api;
use crate::jni::{Bytes, Class, Env};
use crate::wire::Wire;

/// How many durations were no longer than a bound.
pub struct Bucket {
    pub bound: f64,
    pub count: i64,
}

impl Wire for Bucket {
    fn read(input: &mut &[u8]) -> Self {
        Self {
            bound: Wire::read(input),
            count: Wire::read(input),
        }
    }

    fn write(&self, output: &mut Vec<u8>) {
        self.bound.write(output);
        self.count.write(output);
    }
}

/// A holder or a waiter.
pub struct Claim {
    pub granted: bool,
    pub shared: bool,
    pub limit: Option<i32>,
    pub token: Option<i64>,
    pub revoked: bool,
    pub foreign: Option<String>,
    pub host: Option<String>,
    pub pid: Option<i64>,
    pub language: Option<String>,
    pub label: Option<String>,
    pub age: Option<f64>,
    pub remaining: Option<f64>,
}

impl Wire for Claim {
    fn read(input: &mut &[u8]) -> Self {
        Self {
            granted: Wire::read(input),
            shared: Wire::read(input),
            limit: Wire::read(input),
            token: Wire::read(input),
            revoked: Wire::read(input),
            foreign: Wire::read(input),
            host: Wire::read(input),
            pid: Wire::read(input),
            language: Wire::read(input),
            label: Wire::read(input),
            age: Wire::read(input),
            remaining: Wire::read(input),
        }
    }

    fn write(&self, output: &mut Vec<u8>) {
        self.granted.write(output);
        self.shared.write(output);
        self.limit.write(output);
        self.token.write(output);
        self.revoked.write(output);
        self.foreign.write(output);
        self.host.write(output);
        self.pid.write(output);
        self.language.write(output);
        self.label.write(output);
        self.age.write(output);
        self.remaining.write(output);
    }
}

/// A cell's value, with its write time in milliseconds since 1970.
pub struct Entry {
    pub value: Vec<u8>,
    pub version: i64,
    pub written: i64,
}

impl Wire for Entry {
    fn read(input: &mut &[u8]) -> Self {
        Self {
            value: Wire::read(input),
            version: Wire::read(input),
            written: Wire::read(input),
        }
    }

    fn write(&self, output: &mut Vec<u8>) {
        self.value.write(output);
        self.version.write(output);
        self.written.write(output);
    }
}

/// An error, by the number of its kind.
pub struct Failure {
    pub kind: i32,
    pub message: String,
}

impl Wire for Failure {
    fn read(input: &mut &[u8]) -> Self {
        Self {
            kind: Wire::read(input),
            message: Wire::read(input),
        }
    }

    fn write(&self, output: &mut Vec<u8>) {
        self.kind.write(output);
        self.message.write(output);
    }
}

/// A new lease's handle, and what never changes about it. It has parts only with several names.
pub struct Grant {
    pub lease: i64,
    pub token: i64,
    pub owner: i64,
    pub parts: Option<Vec<Part>>,
}

impl Wire for Grant {
    fn read(input: &mut &[u8]) -> Self {
        Self {
            lease: Wire::read(input),
            token: Wire::read(input),
            owner: Wire::read(input),
            parts: Wire::read(input),
        }
    }

    fn write(&self, output: &mut Vec<u8>) {
        self.lease.write(output);
        self.token.write(output);
        self.owner.write(output);
        self.parts.write(output);
    }
}

/// Durations, with their number and their total.
pub struct Histogram {
    pub buckets: Vec<Bucket>,
    pub count: i64,
    pub sum: f64,
}

impl Wire for Histogram {
    fn read(input: &mut &[u8]) -> Self {
        Self {
            buckets: Wire::read(input),
            count: Wire::read(input),
            sum: Wire::read(input),
        }
    }

    fn write(&self, output: &mut Vec<u8>) {
        self.buckets.write(output);
        self.count.write(output);
        self.sum.write(output);
    }
}

/// Who leads an election.
pub struct Leader {
    pub value: String,
    pub token: i64,
}

impl Wire for Leader {
    fn read(input: &mut &[u8]) -> Self {
        Self {
            value: Wire::read(input),
            token: Wire::read(input),
        }
    }

    fn write(&self, output: &mut Vec<u8>) {
        self.value.write(output);
        self.token.write(output);
    }
}

/// A message for the logger, by the name of its System.Logger.Level.
pub struct Message {
    pub level: String,
    pub text: String,
}

impl Wire for Message {
    fn read(input: &mut &[u8]) -> Self {
        Self {
            level: Wire::read(input),
            text: Wire::read(input),
        }
    }

    fn write(&self, output: &mut Vec<u8>) {
        self.level.write(output);
        self.text.write(output);
    }
}

/// What a client has done.
pub struct Metrics {
    pub grants: i64,
    pub waits: i64,
    pub timeouts: i64,
    pub losses: i64,
    pub renewal_failures: i64,
    pub wait_time: Histogram,
    pub hold_time: Histogram,
}

impl Wire for Metrics {
    fn read(input: &mut &[u8]) -> Self {
        Self {
            grants: Wire::read(input),
            waits: Wire::read(input),
            timeouts: Wire::read(input),
            losses: Wire::read(input),
            renewal_failures: Wire::read(input),
            wait_time: Wire::read(input),
            hold_time: Wire::read(input),
        }
    }

    fn write(&self, output: &mut Vec<u8>) {
        self.grants.write(output);
        self.waits.write(output);
        self.timeouts.write(output);
        self.losses.write(output);
        self.renewal_failures.write(output);
        self.wait_time.write(output);
        self.hold_time.write(output);
    }
}

/// All that has happened since the last news.
pub struct News {
    pub outcomes: Vec<Outcome>,
    pub messages: Vec<Message>,
}

impl Wire for News {
    fn read(input: &mut &[u8]) -> Self {
        Self {
            outcomes: Wire::read(input),
            messages: Wire::read(input),
        }
    }

    fn write(&self, output: &mut Vec<u8>) {
        self.outcomes.write(output);
        self.messages.write(output);
    }
}

/// How a call ended: with one of these at most.
pub struct Outcome {
    pub call: i64,
    pub grant: Option<Grant>,
    pub number: Option<i64>,
    pub entry: Option<Entry>,
    pub leader: Option<Leader>,
    pub claims: Option<Vec<Claim>>,
    pub page: Option<Page>,
    pub failure: Option<Failure>,
}

impl Wire for Outcome {
    fn read(input: &mut &[u8]) -> Self {
        Self {
            call: Wire::read(input),
            grant: Wire::read(input),
            number: Wire::read(input),
            entry: Wire::read(input),
            leader: Wire::read(input),
            claims: Wire::read(input),
            page: Wire::read(input),
            failure: Wire::read(input),
        }
    }

    fn write(&self, output: &mut Vec<u8>) {
        self.call.write(output);
        self.grant.write(output);
        self.number.write(output);
        self.entry.write(output);
        self.leader.write(output);
        self.claims.write(output);
        self.page.write(output);
        self.failure.write(output);
    }
}

/// Some locks' names, and the cursor for more unless they are the last.
pub struct Page {
    pub names: Vec<String>,
    pub next: Option<String>,
}

impl Wire for Page {
    fn read(input: &mut &[u8]) -> Self {
        Self {
            names: Wire::read(input),
            next: Wire::read(input),
        }
    }

    fn write(&self, output: &mut Vec<u8>) {
        self.names.write(output);
        self.next.write(output);
    }
}

/// One of a lease's names.
pub struct Part {
    pub lock_name: String,
    pub token: i64,
}

impl Wire for Part {
    fn read(input: &mut &[u8]) -> Self {
        Self {
            lock_name: Wire::read(input),
            token: Wire::read(input),
        }
    }

    fn write(&self, output: &mut Vec<u8>) {
        self.lock_name.write(output);
        self.token.write(output);
    }
}

/// A client option, with one of the two kinds of value.
pub struct Setting {
    pub option_name: String,
    pub option_value: Option<String>,
    pub seconds: Option<f64>,
}

impl Wire for Setting {
    fn read(input: &mut &[u8]) -> Self {
        Self {
            option_name: Wire::read(input),
            option_value: Wire::read(input),
            seconds: Wire::read(input),
        }
    }

    fn write(&self, output: &mut Vec<u8>) {
        self.option_name.write(output);
        self.option_value.write(output);
        self.seconds.write(output);
    }
}

/// The options of an acquire. The caller is the thread that waits, if one does.
pub struct Terms {
    pub timeout: Option<f64>,
    pub shared: bool,
    pub limit: Option<i32>,
    pub owner: Option<i64>,
    pub label: Option<String>,
    pub max_hold: Option<f64>,
    pub caller: Option<i64>,
}

impl Wire for Terms {
    fn read(input: &mut &[u8]) -> Self {
        Self {
            timeout: Wire::read(input),
            shared: Wire::read(input),
            limit: Wire::read(input),
            owner: Wire::read(input),
            label: Wire::read(input),
            max_hold: Wire::read(input),
            caller: Wire::read(input),
        }
    }

    fn write(&self, output: &mut Vec<u8>) {
        self.timeout.write(output);
        self.shared.write(output);
        self.limit.write(output);
        self.owner.write(output);
        self.label.write(output);
        self.max_hold.write(output);
        self.caller.write(output);
    }
}

// SAFETY: JNI reserves this name for the method of `Native` that has the same signature.
#[unsafe(no_mangle)]
extern "system" fn Java_dev_dlock_Native_callCancel0(env: Env, class: Class, call: i64) -> bool {
    env.run(class, || {
        let result: bool = api::call_cancel(call);
        Ok(result)
    })
}

// SAFETY: JNI reserves this name for the method of `Native` that has the same signature.
#[unsafe(no_mangle)]
extern "system" fn Java_dev_dlock_Native_callSubmit0(env: Env, class: Class, call: i64) {
    env.run(class, || {
        api::call_submit(call)?;
        Ok(())
    })
}

// SAFETY: JNI reserves this name for the method of `Native` that has the same signature.
#[unsafe(no_mangle)]
extern "system" fn Java_dev_dlock_Native_callWait0(env: Env, class: Class, call: i64) -> Bytes {
    env.run(class, || {
        let result: Option<Outcome> = api::call_wait(call)?;
        Ok(env.pack(&result))
    })
}

// SAFETY: JNI reserves this name for the method of `Native` that has the same signature.
#[unsafe(no_mangle)]
extern "system" fn Java_dev_dlock_Native_cellChanged0(env: Env, class: Class, client: i64, version: i64, packed: Bytes) -> i64 {
    env.run(class, || {
        let input = &mut &env.unpack(packed)[..];
        let cell_name: String = Wire::read(input);
        let result: i64 = api::cell_changed(client, cell_name, version)?;
        Ok(result)
    })
}

// SAFETY: JNI reserves this name for the method of `Native` that has the same signature.
#[unsafe(no_mangle)]
extern "system" fn Java_dev_dlock_Native_cellGet0(env: Env, class: Class, client: i64, packed: Bytes) -> i64 {
    env.run(class, || {
        let input = &mut &env.unpack(packed)[..];
        let cell_name: String = Wire::read(input);
        let result: i64 = api::cell_get(client, cell_name)?;
        Ok(result)
    })
}

// SAFETY: JNI reserves this name for the method of `Native` that has the same signature.
#[unsafe(no_mangle)]
extern "system" fn Java_dev_dlock_Native_cellOffer0(env: Env, class: Class, client: i64, version: i64, packed: Bytes) -> i64 {
    env.run(class, || {
        let input = &mut &env.unpack(packed)[..];
        let cell_name: String = Wire::read(input);
        let value: Vec<u8> = Wire::read(input);
        let result: i64 = api::cell_offer(client, cell_name, version, value)?;
        Ok(result)
    })
}

// SAFETY: JNI reserves this name for the method of `Native` that has the same signature.
#[unsafe(no_mangle)]
extern "system" fn Java_dev_dlock_Native_cellWrite0(env: Env, class: Class, client: i64, packed: Bytes) -> i64 {
    env.run(class, || {
        let input = &mut &env.unpack(packed)[..];
        let cell_name: String = Wire::read(input);
        let value: Option<Vec<u8>> = Wire::read(input);
        let if_version: Option<i64> = Wire::read(input);
        let token: Option<i64> = Wire::read(input);
        let result: i64 = api::cell_write(client, cell_name, value, if_version, token)?;
        Ok(result)
    })
}

// SAFETY: JNI reserves this name for the method of `Native` that has the same signature.
#[unsafe(no_mangle)]
extern "system" fn Java_dev_dlock_Native_clientAcquire0(env: Env, class: Class, client: i64, once: bool, packed: Bytes) -> i64 {
    env.run(class, || {
        let input = &mut &env.unpack(packed)[..];
        let lock_name: String = Wire::read(input);
        let terms: Terms = Wire::read(input);
        let result: i64 = api::client_acquire(client, once, lock_name, terms)?;
        Ok(result)
    })
}

// SAFETY: JNI reserves this name for the method of `Native` that has the same signature.
#[unsafe(no_mangle)]
extern "system" fn Java_dev_dlock_Native_clientClose0(env: Env, class: Class, client: i64) -> i64 {
    env.run(class, || {
        let result: i64 = api::client_close(client)?;
        Ok(result)
    })
}

// SAFETY: JNI reserves this name for the method of `Native` that has the same signature.
#[unsafe(no_mangle)]
extern "system" fn Java_dev_dlock_Native_clientDescribe0(env: Env, class: Class, client: i64) -> Bytes {
    env.run(class, || {
        let result: String = api::client_describe(client)?;
        Ok(env.pack(&result))
    })
}

// SAFETY: JNI reserves this name for the method of `Native` that has the same signature.
#[unsafe(no_mangle)]
extern "system" fn Java_dev_dlock_Native_clientForcePanic0(env: Env, class: Class, client: i64) {
    env.run(class, || {
        api::client_force_panic(client)?;
        Ok(())
    })
}

// SAFETY: JNI reserves this name for the method of `Native` that has the same signature.
#[unsafe(no_mangle)]
extern "system" fn Java_dev_dlock_Native_clientFree0(env: Env, class: Class, client: i64) {
    env.run(class, || {
        api::client_free(client);
        Ok(())
    })
}

// SAFETY: JNI reserves this name for the method of `Native` that has the same signature.
#[unsafe(no_mangle)]
extern "system" fn Java_dev_dlock_Native_clientInspect0(env: Env, class: Class, client: i64, packed: Bytes) -> i64 {
    env.run(class, || {
        let input = &mut &env.unpack(packed)[..];
        let lock_name: String = Wire::read(input);
        let result: i64 = api::client_inspect(client, lock_name)?;
        Ok(result)
    })
}

// SAFETY: JNI reserves this name for the method of `Native` that has the same signature.
#[unsafe(no_mangle)]
extern "system" fn Java_dev_dlock_Native_clientList0(env: Env, class: Class, client: i64, packed: Bytes) -> i64 {
    env.run(class, || {
        let input = &mut &env.unpack(packed)[..];
        let prefix: String = Wire::read(input);
        let cursor: Option<String> = Wire::read(input);
        let result: i64 = api::client_list(client, prefix, cursor)?;
        Ok(result)
    })
}

// SAFETY: JNI reserves this name for the method of `Native` that has the same signature.
#[unsafe(no_mangle)]
extern "system" fn Java_dev_dlock_Native_clientLockAll0(env: Env, class: Class, client: i64, once: bool, packed: Bytes) -> i64 {
    env.run(class, || {
        let input = &mut &env.unpack(packed)[..];
        let name_list: Vec<String> = Wire::read(input);
        let terms: Terms = Wire::read(input);
        let result: i64 = api::client_lock_all(client, once, name_list, terms)?;
        Ok(result)
    })
}

// SAFETY: JNI reserves this name for the method of `Native` that has the same signature.
#[unsafe(no_mangle)]
extern "system" fn Java_dev_dlock_Native_clientMetrics0(env: Env, class: Class, client: i64) -> Bytes {
    env.run(class, || {
        let result: Metrics = api::client_metrics(client)?;
        Ok(env.pack(&result))
    })
}

// SAFETY: JNI reserves this name for the method of `Native` that has the same signature.
#[unsafe(no_mangle)]
extern "system" fn Java_dev_dlock_Native_clientNew0(env: Env, class: Class, packed: Bytes) -> i64 {
    env.run(class, || {
        let input = &mut &env.unpack(packed)[..];
        let address: Option<String> = Wire::read(input);
        let settings: Vec<Setting> = Wire::read(input);
        let desk: Option<i64> = Wire::read(input);
        let result: i64 = api::client_new(address, settings, desk)?;
        Ok(result)
    })
}

// SAFETY: JNI reserves this name for the method of `Native` that has the same signature.
#[unsafe(no_mangle)]
extern "system" fn Java_dev_dlock_Native_clientOnce0(env: Env, class: Class, client: i64, cooldown: f64, packed: Bytes) -> i64 {
    env.run(class, || {
        let input = &mut &env.unpack(packed)[..];
        let lock_name: String = Wire::read(input);
        let terms: Terms = Wire::read(input);
        let result: i64 = api::client_once(client, lock_name, cooldown, terms)?;
        Ok(result)
    })
}

// SAFETY: JNI reserves this name for the method of `Native` that has the same signature.
#[unsafe(no_mangle)]
extern "system" fn Java_dev_dlock_Native_clientReady0(env: Env, class: Class, client: i64) -> i64 {
    env.run(class, || {
        let result: i64 = api::client_ready(client)?;
        Ok(result)
    })
}

// SAFETY: JNI reserves this name for the method of `Native` that has the same signature.
#[unsafe(no_mangle)]
extern "system" fn Java_dev_dlock_Native_clientRevoke0(env: Env, class: Class, client: i64, token: i64, now: bool, packed: Bytes) -> i64 {
    env.run(class, || {
        let input = &mut &env.unpack(packed)[..];
        let lock_name: String = Wire::read(input);
        let result: i64 = api::client_revoke(client, lock_name, token, now)?;
        Ok(result)
    })
}

// SAFETY: JNI reserves this name for the method of `Native` that has the same signature.
#[unsafe(no_mangle)]
extern "system" fn Java_dev_dlock_Native_closeAtExit0(env: Env, class: Class, threads_remain: bool) {
    env.run(class, || {
        api::close_at_exit(threads_remain);
        Ok(())
    })
}

// SAFETY: JNI reserves this name for the method of `Native` that has the same signature.
#[unsafe(no_mangle)]
extern "system" fn Java_dev_dlock_Native_deskAnswer0(env: Env, class: Class, desk: i64, packed: Bytes) {
    env.run(class, || {
        let input = &mut &env.unpack(packed)[..];
        let username: Option<String> = Wire::read(input);
        let password: Option<String> = Wire::read(input);
        let failure: Option<String> = Wire::read(input);
        api::desk_answer(desk, username, password, failure)?;
        Ok(())
    })
}

// SAFETY: JNI reserves this name for the method of `Native` that has the same signature.
#[unsafe(no_mangle)]
extern "system" fn Java_dev_dlock_Native_deskFree0(env: Env, class: Class, desk: i64) {
    env.run(class, || {
        api::desk_free(desk);
        Ok(())
    })
}

// SAFETY: JNI reserves this name for the method of `Native` that has the same signature.
#[unsafe(no_mangle)]
extern "system" fn Java_dev_dlock_Native_deskNew0(env: Env, class: Class) -> i64 {
    env.run(class, || {
        let result: i64 = api::desk_new();
        Ok(result)
    })
}

// SAFETY: JNI reserves this name for the method of `Native` that has the same signature.
#[unsafe(no_mangle)]
extern "system" fn Java_dev_dlock_Native_deskRequest0(env: Env, class: Class, desk: i64) -> i64 {
    env.run(class, || {
        let result: i64 = api::desk_request(desk)?;
        Ok(result)
    })
}

// SAFETY: JNI reserves this name for the method of `Native` that has the same signature.
#[unsafe(no_mangle)]
extern "system" fn Java_dev_dlock_Native_electionCampaign0(env: Env, class: Class, client: i64, packed: Bytes) -> i64 {
    env.run(class, || {
        let input = &mut &env.unpack(packed)[..];
        let lock_name: String = Wire::read(input);
        let value: String = Wire::read(input);
        let terms: Terms = Wire::read(input);
        let result: i64 = api::election_campaign(client, lock_name, value, terms)?;
        Ok(result)
    })
}

// SAFETY: JNI reserves this name for the method of `Native` that has the same signature.
#[unsafe(no_mangle)]
extern "system" fn Java_dev_dlock_Native_electionChanged0(env: Env, class: Class, client: i64, token: i64, packed: Bytes) -> i64 {
    env.run(class, || {
        let input = &mut &env.unpack(packed)[..];
        let lock_name: String = Wire::read(input);
        let result: i64 = api::election_changed(client, lock_name, token)?;
        Ok(result)
    })
}

// SAFETY: JNI reserves this name for the method of `Native` that has the same signature.
#[unsafe(no_mangle)]
extern "system" fn Java_dev_dlock_Native_electionLeader0(env: Env, class: Class, client: i64, packed: Bytes) -> i64 {
    env.run(class, || {
        let input = &mut &env.unpack(packed)[..];
        let lock_name: String = Wire::read(input);
        let result: i64 = api::election_leader(client, lock_name)?;
        Ok(result)
    })
}

// SAFETY: JNI reserves this name for the method of `Native` that has the same signature.
#[unsafe(no_mangle)]
extern "system" fn Java_dev_dlock_Native_latchCountDown0(env: Env, class: Class, client: i64, count: i32, packed: Bytes) -> i64 {
    env.run(class, || {
        let input = &mut &env.unpack(packed)[..];
        let latch_name: String = Wire::read(input);
        let key: Option<String> = Wire::read(input);
        let result: i64 = api::latch_count_down(client, latch_name, count, key)?;
        Ok(result)
    })
}

// SAFETY: JNI reserves this name for the method of `Native` that has the same signature.
#[unsafe(no_mangle)]
extern "system" fn Java_dev_dlock_Native_latchDelete0(env: Env, class: Class, client: i64, count: i32, packed: Bytes) -> i64 {
    env.run(class, || {
        let input = &mut &env.unpack(packed)[..];
        let latch_name: String = Wire::read(input);
        let result: i64 = api::latch_delete(client, latch_name, count)?;
        Ok(result)
    })
}

// SAFETY: JNI reserves this name for the method of `Native` that has the same signature.
#[unsafe(no_mangle)]
extern "system" fn Java_dev_dlock_Native_latchOpened0(env: Env, class: Class, client: i64, count: i32, packed: Bytes) -> i64 {
    env.run(class, || {
        let input = &mut &env.unpack(packed)[..];
        let latch_name: String = Wire::read(input);
        let timeout: Option<f64> = Wire::read(input);
        let result: i64 = api::latch_opened(client, latch_name, count, timeout)?;
        Ok(result)
    })
}

// SAFETY: JNI reserves this name for the method of `Native` that has the same signature.
#[unsafe(no_mangle)]
extern "system" fn Java_dev_dlock_Native_latchRemaining0(env: Env, class: Class, client: i64, count: i32, packed: Bytes) -> i64 {
    env.run(class, || {
        let input = &mut &env.unpack(packed)[..];
        let latch_name: String = Wire::read(input);
        let result: i64 = api::latch_remaining(client, latch_name, count)?;
        Ok(result)
    })
}

// SAFETY: JNI reserves this name for the method of `Native` that has the same signature.
#[unsafe(no_mangle)]
extern "system" fn Java_dev_dlock_Native_leaseDowngrade0(env: Env, class: Class, lease: i64) -> i64 {
    env.run(class, || {
        let result: i64 = api::lease_downgrade(lease)?;
        Ok(result)
    })
}

// SAFETY: JNI reserves this name for the method of `Native` that has the same signature.
#[unsafe(no_mangle)]
extern "system" fn Java_dev_dlock_Native_leaseFree0(env: Env, class: Class, lease: i64) {
    env.run(class, || {
        api::lease_free(lease);
        Ok(())
    })
}

// SAFETY: JNI reserves this name for the method of `Native` that has the same signature.
#[unsafe(no_mangle)]
extern "system" fn Java_dev_dlock_Native_leaseLoss0(env: Env, class: Class, lease: i64) -> Bytes {
    env.run(class, || {
        let result: Option<String> = api::lease_loss(lease)?;
        Ok(env.pack(&result))
    })
}

// SAFETY: JNI reserves this name for the method of `Native` that has the same signature.
#[unsafe(no_mangle)]
extern "system" fn Java_dev_dlock_Native_leaseRelease0(env: Env, class: Class, lease: i64, blocking: bool) -> i64 {
    env.run(class, || {
        let result: i64 = api::lease_release(lease, blocking)?;
        Ok(result)
    })
}

// SAFETY: JNI reserves this name for the method of `Native` that has the same signature.
#[unsafe(no_mangle)]
extern "system" fn Java_dev_dlock_Native_leaseReleaseNow0(env: Env, class: Class, lease: i64) {
    env.run(class, || {
        api::lease_release_now(lease)?;
        Ok(())
    })
}

// SAFETY: JNI reserves this name for the method of `Native` that has the same signature.
#[unsafe(no_mangle)]
extern "system" fn Java_dev_dlock_Native_leaseRemaining0(env: Env, class: Class, lease: i64) -> i64 {
    env.run(class, || {
        let result: i64 = api::lease_remaining(lease)?;
        Ok(result)
    })
}

// SAFETY: JNI reserves this name for the method of `Native` that has the same signature.
#[unsafe(no_mangle)]
extern "system" fn Java_dev_dlock_Native_leaseWatch0(env: Env, class: Class, lease: i64) -> i64 {
    env.run(class, || {
        let result: i64 = api::lease_watch(lease)?;
        Ok(result)
    })
}

// SAFETY: JNI reserves this name for the method of `Native` that has the same signature.
#[unsafe(no_mangle)]
extern "system" fn Java_dev_dlock_Native_nextNews0(env: Env, class: Class) -> Bytes {
    env.run(class, || {
        let result: News = api::next_news();
        Ok(env.pack(&result))
    })
}

// SAFETY: JNI reserves this name for the method of `Native` that has the same signature.
#[unsafe(no_mangle)]
extern "system" fn Java_dev_dlock_Native_ownerNew0(env: Env, class: Class) -> i64 {
    env.run(class, || {
        let result: i64 = api::owner_new();
        Ok(result)
    })
}

// SAFETY: JNI reserves this name for the method of `Native` that has the same signature.
#[unsafe(no_mangle)]
extern "system" fn Java_dev_dlock_Native_stripe0(env: Env, class: Class, stripes: i32, packed: Bytes) -> Bytes {
    env.run(class, || {
        let input = &mut &env.unpack(packed)[..];
        let lock_name: String = Wire::read(input);
        let key: String = Wire::read(input);
        let result: String = api::stripe(lock_name, key, stripes)?;
        Ok(env.pack(&result))
    })
}
