"""HAProxy with the settings in packaging/proxies/."""

import re

from .programs import ROOT


def start_haproxy(service, group, authority=None, expected_name="db.example"):
    """Runs it as that Service, before a watched group. Without an authority it speaks no TLS."""
    text = (ROOT / "packaging/proxies/haproxy.cfg").read_text()
    text = text.replace("127.0.0.1:6379", service.address)
    if authority:
        text = text.replace("/etc/haproxy/holdfast-ca.crt", str(authority.certificate))
    else:
        text = re.sub(r"default-server ssl .*| verifyhost \S+", "", text)
    for number, member in enumerate(group, 1):
        text = text.replace(f"db{number}.example:7379 port 9379",
                            f"{member.address} port {member.web.port.number}")
        text = text.replace(f"db{number}.example", expected_name)
    text = re.sub(r".*db\d\.example.*", "", text)
    service.log.with_suffix(".cfg").write_text(text)
    service.start("/usr/sbin/haproxy", "-db", "-f", service.log.with_suffix(".cfg"))
