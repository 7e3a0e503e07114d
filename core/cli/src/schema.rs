//! `schema`.

use dlock_core::{Client, Options};
use serde_json::json;

use crate::exit::{Exit, Result};
use crate::output;

#[derive(Clone, Copy, clap::ValueEnum)]
pub enum Database {
    #[value(alias = "postgresql")]
    Postgres,
    #[value(alias = "mariadb")]
    Mysql,
    Sqlite,
}

pub fn schema(database: Option<Database>, address: Option<&str>) -> Result<Exit> {
    // These only choose a dialect. Nothing is connected to.
    let example = database.map(|database| match database {
        Database::Postgres => "postgres://dlock@localhost/dlock",
        Database::Mysql => "mysql://dlock@localhost/dlock",
        Database::Sqlite => "sqlite:dlock.db",
    });
    let schema = Client::new(example.or(address), Options::new())?.schema()?;
    output::print(&match output::is_json() {
        true => output::json_line(&json!({"schema": schema})),
        false => format!("{}\n", schema.trim_end()),
    })?;
    Ok(Exit::OK)
}
