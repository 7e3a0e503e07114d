//! A ZooKeeper address and its options.

use std::fmt;

use url::Url;
use zookeeper_client::{self as zk, Acl, AuthId, Permission};

use super::layout;
use crate::config::{Login, Settings, decode, hosts};
use crate::host::native::tls::choose_tls_provider;
use crate::host::{Endpoint, TlsFiles};
use crate::{Credentials, Error, Result};

pub(super) struct Address {
    pub hosts: Vec<Endpoint>,
    /// Empty, or a path.
    pub chroot: String,
    pub acl: Vec<Acl>,
    pub kazoo: bool,
    pub login: Login,
    sasl: bool,
    tls: Option<TlsFiles>,
}

impl Address {
    pub fn new(url: &Url, settings: &mut Settings) -> Result<Self> {
        let hosts = hosts(url, 2181)?;
        if url.path().contains('@') {
            return Err(Error::invalid("the chroot has an '@'; write it as %40"));
        }
        let chroot = decode("path", url.path())?.trim_end_matches('/').to_owned();
        if !chroot.is_empty() && (!layout::is_path(&chroot) || chroot.len() > 512) {
            return Err(Error::invalid(
                "the chroot, the address's path, is not a znode path of at most 512 bytes",
            ));
        }
        let kazoo = match settings.word("compat")?.as_deref() {
            None | Some("curator") => false,
            Some("kazoo") => true,
            Some(_) => return Err(Error::invalid("on ZooKeeper, compat can only be kazoo")),
        };
        let sasl = match settings.word("auth")?.as_deref() {
            None | Some("digest") => false,
            Some("sasl") => true,
            Some(_) => return Err(Error::unsupported("auth must be digest or sasl (DIGEST-MD5)")),
        };
        let login = settings.login(url)?;
        let logs_in = login.source.is_some() || login.given.username.is_some();
        let acl = match settings.text("acl")? {
            Some(list) => {
                list.split(',').map(parse_acl).collect::<Option<_>>().ok_or_else(|| {
                    Error::invalid(
                        "acl must be a list of scheme:id:permissions, such as world:anyone:cdrwa",
                    )
                })?
            }
            None if logs_in => vec![Acl::new(Permission::ALL, AuthId::authed())],
            None => vec![Acl::new(Permission::ALL, AuthId::anyone())],
        };
        let tls = match settings.tls_files()? {
            files if url.scheme().ends_with("+tls") => Some(files),
            files if files.is_empty() => None,
            _ => return Err(Error::invalid("the TLS options need a zk+tls:// address")),
        };
        let address = Self { hosts, chroot, acl, kazoo, login, sasl, tls };
        if address.login.source.is_none() {
            address.connector(&address.login.given)?;
        }
        Ok(address)
    }

    /// Whether whoever may create a claim in one of dlock's folders may also write to the folder.
    pub fn creators_may_write(&self) -> bool {
        let mut granted = self.acl.iter().map(Acl::permission);
        granted.all(|may| may.has(Permission::WRITE) || !may.has(Permission::CREATE))
    }

    /// A connector that logs in, and the form in which it takes a host.
    pub fn connector(&self, credentials: &Credentials) -> Result<(zk::Connector, &'static str)> {
        let connector = match (&credentials.username, &credentials.password) {
            (Some(user), Some(password)) if self.sasl => zk::Client::connector()
                .with_sasl(zk::SaslOptions::digest_md5(user.clone(), password.clone())),
            (Some(user), Some(password)) => {
                zk::Client::connector().with_auth("digest", format!("{user}:{password}").as_bytes())
            }
            (None, None) if !self.sasl => zk::Client::connector(),
            _ => return Err(Error::invalid("ZooKeeper needs both a user name and a password")),
        };
        let Some(files) = &self.tls else { return Ok((connector, "tcp://")) };
        choose_tls_provider();
        let bad = |what| move |cause| Error::invalid(format!("cannot use {what}: {cause}"));
        let mut tls = zk::TlsOptions::new().with_pem_ca(&files.roots()?).map_err(bad("tls_ca"))?;
        if let Some((cert, key)) = files.identity()? {
            tls = tls.with_pem_identity(&cert, &key).map_err(bad("tls_cert and tls_key"))?;
        }
        Ok((connector.with_tls(tls), "tcp+tls://"))
    }
}

/// One entry, as `zkCli` takes it. An id may have colons of its own.
fn parse_acl(entry: &str) -> Option<Acl> {
    let (scheme, rest) = entry.trim().split_once(':')?;
    let (id, letters) = rest.rsplit_once(':')?;
    let permissions = letters.chars().try_fold(Permission::NONE, |all, letter| {
        Some(
            all | match letter.to_ascii_lowercase() {
                'c' => Permission::CREATE,
                'd' => Permission::DELETE,
                'r' => Permission::READ,
                'w' => Permission::WRITE,
                'a' => Permission::ADMIN,
                _ => return None,
            },
        )
    })?;
    Some(Acl::new(permissions, AuthId::new(scheme, id)))
}

impl fmt::Display for Address {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let hosts: Vec<_> = self.hosts.iter().map(Endpoint::to_string).collect();
        write!(f, "ZooKeeper at {}{}", hosts.join(","), self.chroot)
    }
}
