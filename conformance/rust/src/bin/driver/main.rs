//! The Rust driver. `conformance/README.md` describes the lines that it obeys.

mod operator;
mod recipes;

use std::collections::HashMap;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use dlock_core::{AcquireOptions, Client, Credentials, Error, ErrorKind, Lease, Options, Result};
use rustix::time::{ClockId, clock_gettime};
use serde_json::{Value, json};
use tokio::sync::{Notify, mpsc};

#[derive(Default)]
struct Driver {
    clients: Mutex<HashMap<u64, Client>>,
    /// A released lease leaves `None`.
    leases: Mutex<HashMap<u64, Option<Lease>>>,
    cancels: Mutex<HashMap<u64, Arc<Notify>>>,
}

fn now() -> f64 {
    let time = clock_gettime(ClockId::Monotonic);
    time.tv_sec as f64 + time.tv_nsec as f64 / 1e9
}

fn seconds(value: &Value) -> Option<Duration> {
    value.as_f64().map(Duration::from_secs_f64)
}

impl Driver {
    fn client(&self, line: &Value) -> Client {
        self.clients.lock().unwrap()[&line["client"].as_u64().unwrap()].clone()
    }

    fn cancel(&self, call: &Value) -> Arc<Notify> {
        Arc::clone(self.cancels.lock().unwrap().entry(call.as_u64().unwrap()).or_default())
    }

    fn with_lease<T>(&self, id: &Value, action: impl FnOnce(&mut Option<Lease>) -> T) -> T {
        action(self.leases.lock().unwrap().entry(id.as_u64().unwrap()).or_default())
    }

    async fn acquire(&self, line: &Value) -> Result<Value> {
        let mut options = AcquireOptions::default();
        options.timeout = seconds(&line["timeout"]);
        options.max_hold = seconds(&line["max_hold"]);
        options.shared = line["shared"] == true;
        options.limit = line["limit"].as_i64();
        options.label = line["label"].as_str().map(String::from);
        if !line["owner"].is_null() {
            options.owner =
                self.with_lease(&line["owner"], |lease| lease.as_ref().map(Lease::owner));
        }
        let (client, name) = (self.client(line), line["name"].as_str().unwrap_or(""));
        let names = line["names"]
            .as_array()
            .map(|all| all.iter().flat_map(Value::as_str).collect::<Vec<_>>());
        let lease = match (line["op"].as_str().unwrap(), names) {
            ("try", None) => client.try_acquire(name).options(options).await?,
            ("try", Some(names)) => client.try_lock_all(names).options(options).await?,
            ("once", _) => {
                client.once(name, seconds(&line["cooldown"]).unwrap()).options(options).await?
            }
            ("campaign", _) => {
                let value = line["value"].as_str().unwrap();
                Some(client.election(name).campaign(value).options(options).await?)
            }
            (_, None) => Some(client.acquire(name).options(options).await?),
            (_, Some(names)) => Some(client.lock_all(names).options(options).await?),
        };
        let Some(lease) = lease else { return Ok(json!({ "token": null })) };
        let (id, tokens) = (line["id"].clone(), lease.tokens().collect::<HashMap<_, _>>());
        let reply = json!({ "token": lease.token(), "tokens": tokens });
        lease.on_lost(move |_| println!("{}", json!({ "lost": id, "at": now() })));
        self.with_lease(&line["id"], |slot| *slot = Some(lease));
        Ok(reply)
    }

    async fn until_cancelled(
        &self,
        line: &Value,
        work: impl Future<Output = Result<Value>>,
    ) -> Result<Value> {
        let cancel = self.cancel(&line["id"]);
        tokio::select! {
            biased;
            reply = work => reply,
            () = cancel.notified() => Err(Error::new(ErrorKind::Cancelled, "cancelled")),
        }
    }

    async fn obey(&self, line: &Value) -> Result<Value> {
        match line["op"].as_str().unwrap() {
            "connect" => {
                let mut options = Options::new();
                if let Some(file) = line["password_file"].as_str().map(str::to_owned) {
                    let login = |password| Credentials { username: None, password: Some(password) };
                    options =
                        options.credentials(move || std::fs::read_to_string(&file).map(login));
                }
                let client = Client::new(line["url"].as_str(), options)?;
                client.ready().await?;
                self.clients.lock().unwrap().insert(line["id"].as_u64().unwrap(), client);
            }
            "acquire" | "try" | "once" | "campaign" => {
                return self.until_cancelled(line, self.acquire(line)).await;
            }
            "downgrade" => {
                self.with_lease(&line["lease"], |lease| lease.as_ref().unwrap().downgrade()).await?
            }
            "cancel" => self.cancel(&line["call"]).notify_one(),
            "state" => {
                let state = |lease: &mut Option<Lease>| match lease {
                    Some(lease) => {
                        json!({ "valid": lease.valid(), "remaining": lease.remaining().as_secs_f64() })
                    }
                    None => json!({ "valid": false, "remaining": 0 }),
                };
                return Ok(self.with_lease(&line["lease"], state));
            }
            "check" => self
                .with_lease(&line["lease"], |lease| lease.as_ref().map_or(Ok(()), Lease::check))?,
            "release" => match self.with_lease(&line["lease"], Option::take) {
                Some(lease) if line["wait"] != false => lease.release().await?,
                lease => drop(lease),
            },
            "block" => std::thread::sleep(seconds(&line["seconds"]).unwrap()),
            "close" => self.client(line).close().await?,
            _ => {
                let result =
                    self.until_cancelled(line, recipes::obey(&self.client(line), line)).await?;
                return Ok(json!({ "result": result }));
            }
        }
        Ok(json!({}))
    }
}

#[tokio::main(flavor = "current_thread")]
async fn main() {
    let (sender, mut lines) = mpsc::unbounded_channel();
    std::thread::spawn(move || {
        std::io::stdin().lines().try_for_each(|line| sender.send(line.unwrap()))
    });
    let driver = Arc::new(Driver::default());
    while let Some(line) = lines.recv().await {
        let (driver, line) = (Arc::clone(&driver), serde_json::from_str::<Value>(&line).unwrap());
        tokio::spawn(async move {
            let started = now();
            let failure = |error: Error| json!({ "error": format!("{:?}", error.kind()), "message": error.to_string() });
            let mut reply = driver.obey(&line).await.unwrap_or_else(failure);
            (reply["id"], reply["started"], reply["at"]) =
                (line["id"].clone(), started.into(), now().into());
            println!("{reply}");
        });
    }
}
