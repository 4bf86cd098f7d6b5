"""A throwaway certificate authority and the server's certificate."""

from __future__ import annotations

import datetime
import ssl
from dataclasses import dataclass

import trustme
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec


@dataclass
class Certificates:
    context: ssl.SSLContext
    ca_pem: bytes
    fingerprint: str  # SHA-256 of the server's certificate, spelled as Proxmox shows it


def issue(ca_key_usage: bool = True) -> Certificates:
    authority = trustme.CA() if ca_key_usage else _authority_without_key_usage()
    leaf = authority.issue_cert("127.0.0.1", "localhost")
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    leaf.configure_cert(context)
    digest = x509.load_pem_x509_certificate(leaf.cert_chain_pems[0].bytes()).fingerprint(hashes.SHA256())
    return Certificates(context, authority.cert_pem.bytes(), digest.hex(":").upper())


def _authority_without_key_usage() -> trustme.CA:
    """Like the CA of an older cluster, which the strict checks of Python 3.13 refuse."""
    key = ec.generate_private_key(ec.SECP256R1())
    name = x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, "Simulated old cluster CA")])
    now, year = datetime.datetime.now(datetime.timezone.utc), datetime.timedelta(days=365)
    certificate = (
        x509.CertificateBuilder(name, name, key.public_key(), x509.random_serial_number(), now - year, now + year)
        .add_extension(x509.BasicConstraints(ca=True, path_length=None), critical=True)
        .add_extension(x509.SubjectKeyIdentifier.from_public_key(key.public_key()), critical=False)
        .sign(key, hashes.SHA256())
    )
    pem = serialization.Encoding.PEM
    key_pem = key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    return trustme.CA.from_pem(certificate.public_bytes(pem), key_pem)
