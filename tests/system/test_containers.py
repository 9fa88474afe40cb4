"""The Compose file and the Kubernetes manifests, as far as they go without a container engine.

Their own tools read them, and what those make of them is run as processes.
"""

import base64
import json
import os
import re
import shlex
import shutil
import urllib.request

import pytest

from harness import ROOT, wait_until
from harness.containers import Container, image_user, install_programs
from harness.manual import shell_blocks
from harness.shop import Shopper
from harness.site import Site, needs_a_site

TOOLS = ROOT / "build/kubernetes/bin"
BLOCKS = shell_blocks("docs/scaling.md")

pytestmark = [needs_a_site, pytest.mark.heavy, pytest.mark.skipif(
    not (TOOLS / "kube-apiserver").exists(), reason="scripts/test installs it, with micromamba")]


@pytest.fixture
def site(tmp_path):
    with Site(tmp_path, []) as site:
        yield site
    shutil.rmtree(tmp_path)


@pytest.fixture
def prefix(site):
    return install_programs(site.directory)


class Compose:
    def __init__(self, site, prefix):
        self._site, self._prefix = site, prefix
        self.services = json.loads(site.run(
            f"{TOOLS}/docker-compose --file {ROOT}/packaging/container/compose.yaml "
            "--profile '*' config --format json"))["services"]
        for name in self.services:
            site.add(name)

    def run(self, name, *command):
        service = self.services[name]
        user = image_user(service["image"])
        mounts = []
        for volume in service["volumes"]:
            directory = self._site.directory / f"volume-{volume['source']}"
            directory.mkdir(mode=0o700, exist_ok=True)
            os.chown(directory, *user)
            mounts.append((directory / volume.get("volume", {}).get("subpath", ""),
                           volume["target"], volume.get("read_only")))
        command = [*(service.get("entrypoint") or []), *(command or service["command"])]
        return Container(self._site[name], self._prefix, command, user,
                         service.get("environment", {}), mounts)

    def up(self):
        containers = {name: self.run(name) for name, service in self.services.items()
                      if "profiles" not in service}
        wait_until(lambda: all(
            container.execute(self.services[name]["healthcheck"]["test"][1:]).returncode == 0
            for name, container in containers.items()), "every service is healthy")
        return containers.values()


def test_compose(site, prefix):
    compose = Compose(site, prefix)
    assert BLOCKS["Docker and Compose"][1].splitlines() == [
        "docker compose run --rm init", "docker compose up --wait",
        "docker compose run --rm holdfast status"]
    compose.run("init").wait_success()
    members = compose.up()
    tool = compose.run("holdfast", "set", "colour", "teal")
    tool.wait_success()
    assert [member.private_keys() for member in members] == [["member.key"]] * 3
    assert tool.private_keys() == []

    for member in members:
        member.stop()
    assert len(compose.up()) == 3
    compose.run("holdfast", "get", "colour").wait_success()
    compose.run("holdfast", "status").wait_success()
    assert re.search(r"^teal$.*primary", site["holdfast"].log.read_text(), re.M | re.S)


class Cluster:
    """A real API server on the site's loopback. We play the controllers and the kubelet."""

    def __init__(self, site, prefix):
        self._site, self._prefix = site, prefix
        self._home = shutil.copytree(ROOT / "packaging/kubernetes", site.directory / "home")
        (self._home / "tokens").write_text("token,operator,1,system:masters\n")
        self.type("""
            openssl ecparam -name prime256v1 -genkey -noout -out accounts.key
            kubectl config set-cluster test --server https://127.0.0.1:6443 \
                --certificate-authority apiserver.crt
            kubectl config set-credentials operator --token token
            kubectl config set-context test --cluster test --user operator
            kubectl config use-context test""")
        site.start(f"exec {TOOLS}/etcd --data-dir {site.scratch}/etcd", site.directory / "etcd.log")
        site.start(f"""cd {self._home}; exec {TOOLS}/kube-apiserver --cert-dir . \
            --etcd-servers http://127.0.0.1:2379 --token-auth-file tokens \
            --bind-address 127.0.0.1 --advertise-address 127.0.0.1 --endpoint-reconciler-type none \
            --service-cluster-ip-range 198.51.100.0/24 --service-account-issuer test \
            --service-account-key-file accounts.key \
            --service-account-signing-key-file accounts.key""", site.directory / "apiserver.log")
        self.type("""
            until kubectl get namespace default; do sleep 0.3; done
            kubectl label namespace default pod-security.kubernetes.io/warn=restricted""")

    def type(self, script):
        return self._site.run(f"""
            cd {self._home}
            export HOME={self._home} PATH={self._prefix}/bin:$PATH
            kubectl() {{ {TOOLS}/kubectl --warnings-as-errors "$@"; }}
            {script}""")

    def get(self, name):
        return json.loads(self.type(f"kubectl get {name} --output json"))

    def run(self, workload, name):
        """Starts a pod from a workload's template."""
        spec = workload["spec"]["template"]["spec"]
        machine = self._site.add(name)
        if "serviceName" in workload["spec"]:
            self._site.name(f"{name}.{workload['spec']['serviceName']}", machine)
        group = spec["securityContext"].get("fsGroup", 0)
        volumes = {volume["name"]: self._volume(name, volume, group) for volume in [
            *spec.get("volumes", []),
            *(claim["metadata"] for claim in workload["spec"].get("volumeClaimTemplates", []))]}

        def start(container):
            user = image_user(container["image"])
            assert user[0] == spec["securityContext"].get("runAsUser", user[0])
            variables = self._variables(container, name)
            mounts = [(volumes[mount["name"]], mount["mountPath"], mount.get("readOnly"))
                      for mount in container.get("volumeMounts", [])]
            command = [expand(word, variables) for word in container["command"]]
            return Container(machine, self._prefix, command, user, variables, mounts)

        for container in spec.get("initContainers", []):
            start(container).wait_success()
        (container,) = spec["containers"]
        return Pod(container, start(container))

    def _secret(self, name):
        return {key: base64.b64decode(value)
                for key, value in self.get(f"secret/{name}")["data"].items()}

    def _variables(self, container, pod):
        variables = {}
        for source in container.get("envFrom", []):
            variables |= self.get(f"configmap/{source['configMapRef']['name']}")["data"]
        for variable in container.get("env", []):
            match variable:
                case {"value": text}:
                    value = expand(text, variables)
                case {"valueFrom": {"fieldRef": {"fieldPath": "metadata.name"}}}:
                    value = pod
                case {"valueFrom": {"secretKeyRef": {"name": name, "key": key}}}:
                    value = self._secret(name)[key].decode()
                case _:
                    raise NotImplementedError(variable)
            variables[variable["name"]] = value
        return variables

    def _volume(self, pod, volume, group):
        """It is root's and the group's, and empty unless it is a secret's."""
        directory = self._site.directory / f"volume-{pod}-{volume['name']}"
        directory.mkdir()
        os.chown(directory, 0, group)
        directory.chmod(0o2775)
        if secret := volume.get("secret"):
            files = self._secret(secret["secretName"])
            for item in secret.get("items") or [{"key": key, "path": key} for key in files]:
                (directory / item["path"]).write_bytes(files[item["key"]])
                (directory / item["path"]).chmod(secret["defaultMode"])
        return directory


def expand(text, variables):
    return re.sub(r"\$\((\w+)\)", lambda match: variables[match[1]], text)


class Pod:
    def __init__(self, spec, container):
        self._spec, self.container = spec, container
        self.host = container.machine.address

    def passes(self, probe):
        request = self._spec[probe]["httpGet"]
        (port,) = (port["containerPort"] for port in self._spec["ports"]
                   if port["name"] == request["port"])
        try:
            urllib.request.build_opener(urllib.request.ProxyHandler({})).open(
                f"http://{self.host}:{port}{request['path']}").close()
        except OSError:
            return False
        return True

    def wait(self, probe):
        wait_until(lambda: self.passes(probe), f"{self.container.machine.name} passes its {probe}")


def assert_selectors_find_their_pods(cluster):
    """The API server does not look at what one object says of another."""
    objects = cluster.get("statefulset,deployment,service,pdb,hpa")["items"]
    specs = {(item["kind"], item["metadata"]["name"]): item["spec"] for item in objects}
    pods = {name: spec["template"] for (_, name), spec in specs.items() if "template" in spec}
    for name, pod in pods.items():
        assert name == "shop-worker" or specs["Service", name]["selector"] == (
            pod["metadata"]["labels"])
    members = {"matchLabels": pods["holdfast"]["metadata"]["labels"]}
    apart = pods["holdfast"]["spec"]["affinity"]["podAntiAffinity"]
    assert apart["requiredDuringSchedulingIgnoredDuringExecution"][0]["labelSelector"] == members
    assert specs["PodDisruptionBudget", "holdfast"]["selector"] == members
    target = specs["HorizontalPodAutoscaler", "shop"]["scaleTargetRef"]
    (scaled,) = specs[target["kind"], target["name"]]["template"]["spec"]["containers"]
    assert "cpu" in scaled["resources"]["requests"]


def test_kubernetes(site, prefix):
    cluster = Cluster(site, prefix)
    make_group, add_user, make_shop = BLOCKS["Kubernetes"]
    cluster.type(make_group)
    group = cluster.get("statefulset/holdfast")
    with site.network():
        members = [cluster.run(group, "holdfast-0")]
        members[0].wait("livenessProbe")
        assert not members[0].passes("readinessProbe")
        members += [cluster.run(group, f"holdfast-{number}")
                    for number in range(1, group["spec"]["replicas"])]
        for member in members:
            member.wait("readinessProbe")
            assert member.container.private_keys() == ["member.key"]

        for line in add_user.splitlines():
            command, _, file = line.removeprefix("kubectl exec holdfast-0 -- ").partition(" > ")
            result = members[0].container.execute(shlex.split(command))
            assert result.returncode == 0, result.stderr
            cluster.type(f"printf %s {shlex.quote(result.stdout)} >{file or '/dev/null'}")
        cluster.type(make_shop)
        assert_selectors_find_their_pods(cluster)
        _, worker, shop = (cluster.run(cluster.get(f"deployment/{name}"), name)
                           for name in ("shop-recommender", "shop-worker", "shop"))
        shop.wait("livenessProbe")
        shop.wait("readinessProbe")

        shopper = Shopper(f"{shop.host}:8080")
        assert shopper.log_in("ada").status == 303
        for member in reversed(members):
            member.container.stop()
            shopper.add("rope")
            member.container.start()
            member.wait("readinessProbe")
        page = shopper.get()
        assert (page.cart, page["server"]) == ({"rope": 3}, "shop")
        assert shopper.check_out().status == 303

    def orders():
        stats = ["holdfast", "queue", "stats", "shop:orders", "--json"]
        return json.loads(members[0].container.execute(stats).stdout)

    wait_until(lambda: orders()["ready"] + orders()["leased"] == 0, "the worker takes the order")
    worker.container.stop()
    shop.container.stop()
