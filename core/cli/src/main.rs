//! The `dlock` command: a distributed `flock`, and what an operator needs.

mod args;
mod claims;
mod doctor;
mod exit;
mod logs;
mod look;
mod output;
mod revoke;
mod run;
mod schema;

use clap::CommandFactory;
use dlock_core::{Options, bridge};

use crate::args::{Args, Command};
use crate::exit::{Exit, Result};

fn main() {
    let outcome = args::parse().and_then(|args| bridge::guard(|| dispatch(args))?);
    // Withdraws a wait. A lease that is still held here may have a command under it, so it lapses.
    bridge::at_exit(true);
    logs::flush();
    outcome.unwrap_or_else(exit::Failure::report).leave()
}

fn dispatch(Args { url, json, command }: Args) -> Result<Exit> {
    output::set_json(json);
    let client = || bridge::client(url.as_deref(), Options::new(), "cli");
    let logged = || client().inspect(|_| logs::start());
    match command {
        Command::Run(job) => run::run(&client()?, &job),
        Command::List { prefix } => look::list(&logged()?, &prefix.unwrap_or_default()),
        Command::Inspect { name } => look::inspect(&logged()?, &name),
        Command::Watch { name, interval } => look::watch(&logged()?, &name, interval),
        Command::Break { name, token, now } => revoke::revoke(&logged()?, &name, token, now),
        Command::Doctor => doctor::doctor(&logged()?),
        Command::Schema { database } => schema::schema(database, url.as_deref()),
        Command::Completions { shell } => {
            // The generator panics if a write fails.
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Args::command(), "dlock", &mut script);
            output::print(&String::from_utf8_lossy(&script)).map(|()| Exit::OK)
        }
    }
}

/// The client does its I/O on a thread of its own, so this only waits.
fn block_on<T>(work: impl Future<Output = Result<T>>) -> Result<T> {
    tokio::runtime::Builder::new_current_thread().enable_all().build()?.block_on(work)
}
