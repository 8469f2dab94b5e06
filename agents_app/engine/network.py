"""What the environment says about proxies and certificates, and what a failed TLS connection means."""

import functools
import os
import ssl
import urllib.request
from contextlib import suppress
from ipaddress import ip_address, ip_network

import httpx

#: OpenSSL's verification codes that have their own wording. Any other is reported as "is not trusted".
_CERTIFICATE_FAULTS = {10: "has expired", 62: "is for another host", 64: "is for another host"}


class TrustStoreError(Exception):
    """The trusted certificates cannot be loaded. The message names the variable at fault."""


@functools.cache
def ssl_context() -> ssl.SSLContext:
    """Trusts SSL_CERT_FILE or SSL_CERT_DIR if one is set. Raises `TrustStoreError` if it is unusable."""
    file, folder = os.environ.get("SSL_CERT_FILE"), os.environ.get("SSL_CERT_DIR")
    if folder and not file and not any(map(os.path.isdir, folder.split(os.pathsep))):
        raise TrustStoreError("SSL_CERT_DIR names no folder")  # OpenSSL would report no error.
    try:
        return httpx.create_ssl_context()
    except ssl.SSLError:
        raise TrustStoreError("SSL_CERT_FILE holds no certificate in PEM form") from None
    except OSError as error:
        raise TrustStoreError(f"SSL_CERT_FILE cannot be read ({error.strerror})") from None


def tls_fault(error: BaseException | None) -> str | None:
    """Why the TLS handshake failed, or None for another error. After such a failure no request was read."""
    while error is not None and not isinstance(error, ssl.SSLError):
        error = error.__cause__ or error.__context__
    if isinstance(error, ssl.SSLCertVerificationError):
        return f"the certificate {_CERTIFICATE_FAULTS.get(error.verify_code, 'is not trusted')}"
    reason = getattr(error, "reason", None) or ""
    if reason.endswith("CERTIFICATE_REQUIRED"):
        return "the server wants a client certificate"
    if reason.endswith("HANDSHAKE_FAILURE"):  # Before TLS 1.3 there is no more exact alert.
        return "the server refused the TLS handshake, and may want a client certificate"
    if reason == "WRONG_VERSION_NUMBER":
        return "the server does not speak TLS on that port"
    return None


def proxy_for(scheme: str, host: str, port: int | None) -> str | None:
    """The proxy that the environment sets for this origin. Loopback is never proxied."""
    proxies = urllib.request.getproxies()
    if host in ("localhost", "127.0.0.1", "::1") or _in_ranges(host, proxies.get("no", "")):
        return None
    if urllib.request.proxy_bypass(f"{host}:{port}" if port else host):
        return None
    proxy = proxies.get(scheme) or proxies.get("all")
    return f"http://{proxy}" if proxy and "://" not in proxy else proxy


def _in_ranges(host: str, no_proxy: str) -> bool:
    """The standard library matches names, but not ranges such as 10.0.0.0/8."""
    for entry in no_proxy.split(","):
        with suppress(ValueError):  # The host or the entry is a name.
            if ip_address(host) in ip_network(entry.strip(), strict=False):
                return True
    return False
