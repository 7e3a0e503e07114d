"""Certificates made for one run."""

import subprocess
from pathlib import Path

from harness.clocks import skewed


def certificate(folder: Path, name: str, issuer: str | None = None) -> Path:
    """Writes NAME.crt, NAME.key, and both in NAME.pem: for 127.0.0.1, or else as an authority."""
    cert, key, both = (folder / f"{name}.{suffix}" for suffix in ("crt", "key", "pem"))
    command = ["openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256"]
    command += ["-nodes", "-days", "2", "-subj", f"/CN={name}", "-out", str(cert)]
    command += ["-keyout", str(key)]
    if issuer:
        command += ["-CA", f"{folder / issuer}.crt", "-CAkey", f"{folder / issuer}.key"]
        command += ["-addext", "subjectAltName=IP:127.0.0.1"]
        command += ["-addext", "basicConstraints=critical,CA:FALSE"]
    else:
        command += ["-addext", "keyUsage=critical,keyCertSign"]
    # It is valid for a client whose clock is behind too.
    subprocess.run([*skewed("-1d"), *command], check=True, capture_output=True)
    key.chmod(0o600)
    both.write_text(key.read_text() + cert.read_text())
    return cert
