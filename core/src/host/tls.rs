//! What a host is told about a TLS connection.

use std::path::{Path, PathBuf};

/// How to secure one connection.
#[derive(Clone, Debug)]
pub struct Tls {
    /// The host name or IP address that the server's certificate should have.
    pub name: String,
    /// What is checked of the certificate.
    pub check: TlsCheck,
    /// The PEM files to use.
    pub files: TlsFiles,
}

/// What a server's certificate must prove.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TlsCheck {
    /// Any certificate will do.
    Nothing,
    /// Its issuer.
    Issuer,
    /// Its issuer, and the host's name.
    Name,
}

/// The files are read for each connection, so that renewed certificates are picked up.
#[derive(Clone, Debug)]
pub struct TlsFiles {
    pub(crate) ca: Option<PathBuf>,
    /// The client's certificate and its key.
    pub identity: Option<(PathBuf, PathBuf)>,
}

impl TlsFiles {
    /// Whether no file was named.
    pub fn is_empty(&self) -> bool {
        self.ca.is_none() && self.identity.is_none()
    }

    /// `tls_ca`, unless it is "system", as libpq calls the system's certificates.
    pub fn own_ca(&self) -> Option<PathBuf> {
        self.ca.clone().filter(|file| file != Path::new("system"))
    }
}
