//! `break`.

use dlock_core::Client;
use serde_json::json;

use crate::exit::{self, Exit, Result};
use crate::output;

pub fn revoke(client: &Client, name: &str, token: u64, now: bool) -> Result<Exit> {
    let revoked = client.revoke(name, token, now).wait()?;
    if output::is_json() {
        let answer = json!({"name": name, "token": token, "revoked": revoked});
        output::print(&output::json_line(&answer))?;
    } else if !revoked {
        output::note(&format!("no holder of that lock has token {token}, so nothing has changed"));
    } else if now {
        output::print("Revoked. The next in line is granted now.\n")?;
    } else {
        output::print("Revoked. The next in line is granted once that lease cannot be valid.\n")?;
    }
    if revoked && now {
        output::note(
            "the old holder may work on beside the next until it is told; \
             only a resource that checks tokens is safe from it",
        );
    }
    Ok(if revoked { Exit::OK } else { Exit::Code(exit::NO) })
}
