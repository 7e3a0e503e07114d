//! Who a client logs in as: fixed credentials, or a callback that is asked for each connection.

use std::fmt;
use std::sync::Arc;

use crate::host::{BoxFuture, Host};
use crate::{Error, Result};

/// A user name and a password. What a callback leaves out is taken from the address.
#[derive(Clone, Default)]
pub struct Credentials {
    /// The user to log in as.
    pub username: Option<String>,
    /// The password, or a short-lived token that stands for one.
    pub password: Option<String>,
}

impl fmt::Debug for Credentials {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Credentials").field("username", &self.username).finish_non_exhaustive()
    }
}

/// Starts one request to a callback. It must not block, or enter a host language.
pub(crate) type Source = Arc<dyn Fn(&dyn Host) -> BoxFuture<Answer> + Send + Sync>;

/// The error is the callback's own words.
pub(crate) type Answer = std::result::Result<Credentials, String>;

pub(crate) struct Login {
    pub given: Credentials,
    pub source: Option<Source>,
}

#[cfg_attr(not(feature = "remote"), expect(dead_code))]
impl Login {
    pub fn fixed(username: Option<String>, password: Option<String>) -> Self {
        Self { given: Credentials { username, password }, source: None }
    }

    /// A callback that fails is asked again at the next attempt to connect.
    pub async fn credentials(&self, host: &Arc<dyn Host>) -> Result<Credentials> {
        let Some(source) = &self.source else { return Ok(self.given.clone()) };
        let Credentials { username, password } = source(&**host).await.map_err(|cause| {
            let cause = cause.replace(char::is_control, " ");
            Error::unavailable(format!("the credentials callback failed: {cause}"))
        })?;
        let given = self.given.clone();
        Ok(Credentials {
            username: username.or(given.username),
            password: password.or(given.password),
        })
    }
}
