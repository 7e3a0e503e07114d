//! TLS by rustls: reading the PEM files, and checking a server.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::client::{verify_server_cert_signed_by_trust_anchor, verify_server_name};
use rustls::crypto::{self, WebPkiSupportedAlgorithms, aws_lc_rs};
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer, ServerName, UnixTime};
use rustls::server::ParsedCertificate;
use rustls::{ClientConfig, DigitallySignedStruct, RootCertStore, SignatureScheme};

use crate::host::{TlsCheck, TlsFiles};
use crate::{Error, Result};

/// For libraries that leave the choice to rustls, which panics if a program links two providers.
#[cfg(any(feature = "sql", feature = "zookeeper"))]
pub(crate) fn choose_tls_provider() {
    let _ = aws_lc_rs::default_provider().install_default();
}

#[cfg(feature = "redis")]
pub(super) async fn secure(
    stream: Box<dyn super::Stream>,
    tls: crate::host::Tls,
) -> std::io::Result<Box<dyn super::Stream>> {
    let name = ServerName::try_from(tls.name.clone())
        .map_err(|_| Error::invalid(format!("{:?} cannot be a name in a certificate", tls.name)));
    let config = tls.files.client_config(tls.check).map_err(std::io::Error::other)?;
    let connector = tokio_rustls::TlsConnector::from(Arc::new(config));
    Ok(Box::new(connector.connect(name.map_err(std::io::Error::other)?, stream).await?))
}

impl TlsFiles {
    pub(crate) fn client_config(&self, check: TlsCheck) -> Result<ClientConfig> {
        let bad = |what, cause: &dyn std::fmt::Display| {
            Error::invalid(format!("cannot use {what}: {cause}"))
        };
        let (provider, mut roots) = (aws_lc_rs::default_provider(), RootCertStore::empty());
        if check != TlsCheck::Nothing {
            let pem = self.roots()?;
            let certificates = CertificateDer::pem_slice_iter(pem.as_bytes()).flatten();
            if roots.add_parsable_certificates(certificates).0 == 0 {
                return Err(bad("tls_ca", &"it holds no PEM certificate"));
            }
        }
        let verifier =
            Verifier { check, roots, algorithms: provider.signature_verification_algorithms };
        let builder = ClientConfig::builder_with_provider(provider.into())
            .with_safe_default_protocol_versions()
            .expect("the provider has the default versions")
            .dangerous()
            .with_custom_certificate_verifier(Arc::new(verifier));
        let Some((cert, key)) = self.identity()? else { return Ok(builder.with_no_client_auth()) };
        let chain = CertificateDer::pem_slice_iter(cert.as_bytes()).flatten().collect();
        let key = PrivateKeyDer::from_pem_slice(key.as_bytes())
            .map_err(|_| bad("tls_key", &"it holds no unencrypted PEM key"))?;
        builder
            .with_client_auth_cert(chain, key)
            .map_err(|cause| bad("tls_cert and tls_key", &cause))
    }

    /// The certificates to trust.
    pub(crate) fn roots(&self) -> Result<String> {
        let file = self.own_ca().or_else(|| openssl_probe::probe().cert_file);
        read(
            "tls_ca",
            &file
                .ok_or_else(|| Error::invalid("the system has no root certificates; set tls_ca"))?,
        )
    }

    /// The client's certificate and its key.
    pub(crate) fn identity(&self) -> Result<Option<(String, String)>> {
        let read =
            |(cert, key): &(PathBuf, PathBuf)| Ok((read("tls_cert", cert)?, read("tls_key", key)?));
        self.identity.as_ref().map(read).transpose()
    }
}

fn read(option: &str, path: &Path) -> Result<String> {
    std::fs::read_to_string(path)
        .map_err(|cause| Error::invalid(format!("cannot read {option} {path:?}: {cause}")))
}

#[derive(Debug)]
struct Verifier {
    check: TlsCheck,
    roots: RootCertStore,
    algorithms: WebPkiSupportedAlgorithms,
}

type Verdict<T> = std::result::Result<T, rustls::Error>;

impl ServerCertVerifier for Verifier {
    fn verify_server_cert(
        &self,
        certificate: &CertificateDer<'_>,
        chain: &[CertificateDer<'_>],
        name: &ServerName<'_>,
        _ocsp: &[u8],
        now: UnixTime,
    ) -> Verdict<ServerCertVerified> {
        if self.check != TlsCheck::Nothing {
            let (parsed, algorithms) =
                (ParsedCertificate::try_from(certificate)?, self.algorithms.all);
            verify_server_cert_signed_by_trust_anchor(
                &parsed,
                &self.roots,
                chain,
                now,
                algorithms,
            )?;
            if self.check == TlsCheck::Name {
                verify_server_name(&parsed, name)?;
            }
        }
        Ok(ServerCertVerified::assertion())
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Verdict<HandshakeSignatureValid> {
        crypto::verify_tls12_signature(message, certificate, signature, &self.algorithms)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Verdict<HandshakeSignatureValid> {
        crypto::verify_tls13_signature(message, certificate, signature, &self.algorithms)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.algorithms.supported_schemes()
    }
}
