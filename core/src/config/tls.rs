//! The options that name a TLS connection's PEM files.

use std::path::{Path, PathBuf};

use super::Settings;
use crate::{Error, Result};

/// The files are read for each connection, so that renewed certificates are picked up.
pub(crate) struct TlsFiles {
    ca: Option<PathBuf>,
    identity: Option<(PathBuf, PathBuf)>,
}

impl TlsFiles {
    pub fn new(settings: &mut Settings) -> Result<Self> {
        let ca = settings.text("tls_ca")?.map(PathBuf::from);
        let identity = match (settings.text("tls_cert")?, settings.text("tls_key")?) {
            (Some(cert), Some(key)) => Some((cert.into(), key.into())),
            (None, None) => None,
            _ => return Err(Error::invalid("give tls_cert and tls_key together")),
        };
        Ok(Self { ca, identity })
    }

    pub fn is_empty(&self) -> bool {
        self.ca.is_none() && self.identity.is_none()
    }

    /// The certificates to trust: `tls_ca`, or else the system's.
    pub fn roots(&self) -> Result<String> {
        let file = self.ca.clone().or_else(|| openssl_probe::probe().cert_file);
        read(
            "tls_ca",
            &file
                .ok_or_else(|| Error::invalid("the system has no root certificates; set tls_ca"))?,
        )
    }

    /// The client's certificate and its key.
    pub fn identity(&self) -> Result<Option<(String, String)>> {
        let read =
            |(cert, key): &(PathBuf, PathBuf)| Ok((read("tls_cert", cert)?, read("tls_key", key)?));
        self.identity.as_ref().map(read).transpose()
    }
}

fn read(option: &str, path: &Path) -> Result<String> {
    // A key given in place of its file's name must not be repeated.
    if path.to_string_lossy().contains("-----") {
        return Err(Error::invalid(format!("{option} must be a file's name, not its contents")));
    }
    std::fs::read_to_string(path)
        .map_err(|cause| Error::invalid(format!("cannot read {option} {path:?}: {cause}")))
}
