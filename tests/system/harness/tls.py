"""Certificates from the openssl program, and groups that use them."""

import ssl
import subprocess

from .wire import HOST


class Authority:
    """Keeps its files in `directory`. With a `parent`, it is an intermediate."""

    def __init__(self, directory, parent=None):
        directory.mkdir()
        self._directory, self._parent = directory, parent
        self.certificate, self._key = _make(directory / "ca", parent, 365,
                                            "basicConstraints=critical,CA:true")

    def issue(self, name, hosts=f"IP:{HOST}", usage="serverAuth,clientAuth", days=90):
        """The paths of a certificate, followed by its intermediate, and of its key."""
        certificate, key = _make(self._directory / name, self, days, "basicConstraints=CA:false",
                                 f"subjectAltName={hosts}", f"extendedKeyUsage={usage}")
        if self._parent:
            certificate.write_text(certificate.read_text() + self.certificate.read_text())
        return certificate, key

    def flags(self, name, **contents):
        """A member's options."""
        certificate, key = self.issue(name, **contents)
        return {"tls_cert_file": certificate, "tls_key_file": key, "tls_ca_file": self.certificate}

    def context(self, identity=None):
        """For a client that trusts it. `identity` is what issue() gave."""
        context = ssl.create_default_context(cafile=self.certificate)
        if identity:
            context.load_cert_chain(*identity)
        return context


def _make(stem, signer, days, *extensions):
    certificate, key = stem.with_suffix(".crt"), stem.with_suffix(".key")
    request = _openssl("req", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes",
                       "-keyout", key, "-subj", f"/OU={stem.parent.name}/CN={stem.name}",
                       *(f"-addext={each}" for each in extensions))
    _openssl("x509", "-req", "-days", days, "-copy_extensions", "copy", "-out", certificate,
             *(["-CA", signer.certificate, "-CAkey", signer._key] if signer else ["-key", key]),
             stdin=request)
    return certificate, key


def _openssl(*words, stdin=b""):
    result = subprocess.run(["openssl", *map(str, words)], input=stdin, capture_output=True)
    assert result.returncode == 0, result.stderr
    return result.stdout
