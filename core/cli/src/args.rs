//! The command line, and its help.

use std::ffi::OsString;
use std::time::Duration;

use clap::{Parser, Subcommand};

use crate::exit::{self, Failure, Result};
use crate::output;
use crate::schema::Database;

const EXAMPLES: &str = "\
Examples:
  export DLOCK_URL=redis://localhost
  dlock run nightly -- ./backup.sh
  dlock list order:
  dlock inspect nightly
  dlock doctor

Exit codes:
    0  Done, or skipped by --cooldown. `run` otherwise exits as its command did.
    1  `break` found no such holder, or `doctor` found a fault
   64  A bad argument or address
   69  The store is unreachable
   70  An internal or operating system error
   75  The lock is busy
   76  The lock was lost, and the command stopped
   77  The store refused the login or a permission
   78  The store cannot do that
  126  The command cannot be run
  127  The command was not found";

const RUN_EXAMPLES: &str = "\
The command gets DLOCK_NAME and DLOCK_TOKEN. If the lock cannot be kept, its process group gets
SIGTERM, and SIGKILL before anyone else can be granted.

Examples:
  dlock run --timeout 5m deploy -- ./deploy.sh production
  dlock run --cooldown 10m nightly -- ./backup.sh      # in every host's crontab
  dlock run --limit 3 encoders -- sh -c 'ffmpeg -i in.mov out.mp4 && rm in.mov'

Exit codes: the command's own; 75 if busy, 76 if lost, 69 if unreachable. See `dlock --help`.";

/// Distributed locks for shell scripts, cron jobs and operators
#[derive(Parser)]
#[command(name = "dlock", version, after_help = EXAMPLES)]
pub struct Args {
    /// The store's address, such as redis://localhost [default: $DLOCK_URL]
    #[arg(long, global = true, display_order = 100)]
    pub url: Option<String>,
    /// Print JSON, one object to a line
    #[arg(long, global = true, display_order = 100)]
    pub json: bool,
    #[command(subcommand)]
    pub command: Command,
}

#[derive(Subcommand)]
pub enum Command {
    /// Run a command under a lock
    #[command(after_help = RUN_EXAMPLES)]
    Run(Job),
    /// Show the locks in use, with their holders and waiters
    #[command(after_help = "Example:\n  dlock list order: --json | jq -r .name")]
    List {
        /// Only names that start with this
        prefix: Option<String>,
    },
    /// Show a lock's holders, and its waiters in order
    #[command(after_help = "Example:\n  dlock inspect nightly")]
    Inspect {
        /// The lock
        name: String,
    },
    /// Show a lock now, and again whenever it has changed
    #[command(after_help = "Example:\n  dlock watch nightly")]
    Watch {
        /// The lock
        name: String,
        /// How often to look
        #[arg(long, value_name = "DURATION", value_parser = positive, default_value = "250ms")]
        interval: Duration,
    },
    /// Take a lock from one holder, who is told before the next is granted
    #[command(after_help = "Example:\n  dlock break nightly --token 1799075512345678")]
    Break {
        /// The lock
        name: String,
        /// The holder's token, as `inspect` shows it
        #[arg(long)]
        token: u64,
        /// Grant the next at once, at the risk that both work at the same time
        #[arg(long)]
        now: bool,
    },
    /// Check that the store is safe for locks
    #[command(after_help = "Example:\n  dlock doctor --url 'zk://zk1,zk2,zk3?ttl=30s'")]
    Doctor,
    /// Print the statements that make a database's tables
    #[command(after_help = "Example:\n  dlock schema postgres | psql shop")]
    Schema {
        /// [default: that of the address]
        database: Option<Database>,
    },
    /// Print a shell's completion script
    #[command(after_help = "Example:\n  source <(dlock completions bash)")]
    Completions {
        /// The shell
        shell: clap_complete::Shell,
    },
}

#[derive(clap::Args)]
pub struct Job {
    /// Give up if the lock is still busy after this long, such as 30s [default: wait for ever]
    #[arg(long, value_name = "DURATION", value_parser = duration)]
    pub timeout: Option<Duration>,
    /// Give up at once if the lock is busy
    #[arg(long, conflicts_with = "timeout")]
    pub no_wait: bool,
    /// Take a read lock
    #[arg(long, conflicts_with = "limit")]
    pub shared: bool,
    /// Take one of this many permits
    #[arg(long, value_name = "N")]
    pub limit: Option<i64>,
    /// Stop the command, so that it has gone this long after the grant
    #[arg(long, value_name = "DURATION", value_parser = positive)]
    pub max_hold: Option<Duration>,
    /// Text to show beside this holder
    #[arg(long, value_name = "TEXT")]
    pub label: Option<String>,
    /// Skip the command, silently, if it is running or started less than this long ago
    #[arg(long, value_name = "DURATION", value_parser = duration)]
    #[arg(conflicts_with_all = ["timeout", "shared", "limit"])]
    pub cooldown: Option<Duration>,
    /// The lock
    pub name: String,
    /// The program and its arguments, which no shell reads
    #[arg(last = true, required = true, value_hint = clap::ValueHint::CommandWithArguments)]
    pub command: Vec<OsString>,
}

fn duration(text: &str) -> std::result::Result<Duration, &'static str> {
    humantime::parse_duration(text).map_err(|_| "give a number and a unit, such as 500ms or 30s")
}

fn positive(text: &str) -> std::result::Result<Duration, &'static str> {
    let range = Duration::from_millis(1)..=Duration::from_secs(365 * 86_400);
    Some(duration(text)?).filter(|it| range.contains(it)).ok_or("it must be from 1ms to 365 days")
}

pub fn parse() -> Result<Args> {
    let error = match Args::try_parse() {
        Ok(args) => return Ok(args),
        Err(help) if !help.use_stderr() => help.exit(),
        Err(error) => error,
    };
    // clap quotes what it refuses, so it is asked again without anything that may be an address.
    let text = match Args::try_parse_from(std::env::args_os().map(disguise)) {
        Err(again) => again.to_string(),
        Ok(_) => error.kind().to_string(),
    };
    let lines: Vec<_> = text.lines().map(output::visible).collect();
    output::print_error(&lines.join("\n"));
    Err(Failure::silent(exit::USAGE))
}

fn disguise(word: OsString) -> OsString {
    let text = word.to_string_lossy();
    let is_secret = |text: &str| text.contains(['@', '=']) || text.contains(":/");
    match text.split_once('=').filter(|(flag, _)| flag.starts_with("--") && !is_secret(flag)) {
        Some((flag, value)) if is_secret(value) => format!("{flag}=***").into(),
        None if is_secret(&text) => "***".into(),
        _ => word,
    }
}
