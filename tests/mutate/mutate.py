"""Shows that the simulators can fail: removes one safety rule at a time from a scratch copy of
the source, and finds a seed that passes with the rule and fails without it."""

import argparse
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from mutations import CORE, MUTATIONS

ROOT = Path(__file__).resolve().parents[2]
PROGRAMS = {"world": "holdfast-world", "core": "holdfast-sim"}
FIRST_BATCH = 1000


class Trouble(Exception):
    pass


def mutated(mutation, root):
    path = root / mutation.path
    text = path.read_text() if path.exists() else ""
    if text.count(mutation.old) != 1 or "\n" in mutation.old + mutation.new:
        raise Trouble(f"{mutation.name} no longer applies: {mutation.path} must have "
                      f"'{mutation.old}' once, and has it {text.count(mutation.old)} times")
    return text.replace(mutation.old, mutation.new)


def run(*command):
    return subprocess.run([str(word) for word in command], text=True, errors="replace",
                          stdout=subprocess.PIPE, stderr=subprocess.STDOUT, check=False)


def must_run(*command):
    result = run(*command)
    if result.returncode != 0:
        raise Trouble(f"{command[0]} failed:\n{result.stdout[-4000:]}")


class Copy:
    """The source and its build, in a scratch directory."""

    def __init__(self, directory):
        self.source = directory / "source"
        self.build = directory / "build"
        self.sound = directory / "sound"
        shutil.copytree(ROOT, self.source, symlinks=True, ignore=shutil.ignore_patterns(
            ".*", "build*", "holdfast-data", "node_modules"))
        must_run("cmake", "-S", self.source, "-B", self.build, "-DHOLDFAST_LTO=OFF")
        self.compile(PROGRAMS)
        shutil.copytree(self.build / "tests/bin", self.sound)

    def compile(self, tiers):
        must_run("cmake", "--build", self.build, "--parallel", 4, "--target",
                 *(PROGRAMS[tier] for tier in tiers))

    def first_failure(self, tier, first_seed, count):
        """The lowest of these seeds that fails, and why; or None."""
        quickly = ["--failures", 1] if tier == "world" else []
        result = run(self.build / "tests/bin" / PROGRAMS[tier], "--seed", first_seed,
                     "--seeds", count, *quickly)
        if result.returncode == 0:
            return None
        failures = re.findall(r"^seed (\d+)\b[^:]*: (.*)", result.stdout, re.MULTILINE)
        if not failures:
            raise Trouble(f"{PROGRAMS[tier]} failed, and named no seed:\n{result.stdout[-4000:]}")
        seed, why = min((int(seed), why) for seed, why in failures)
        if run(self.sound / PROGRAMS[tier], "--seed", seed).returncode != 0:
            raise Trouble(f"{PROGRAMS[tier]} --seed {seed} fails without any mutation")
        return seed, why

    def catch(self, mutation, seed_limit):
        """The tier and the seed that catch it, and how; or None. The tiers take turns."""
        tiers = ["world", "core"] if mutation.path.startswith(CORE) else ["world"]
        path = self.source / mutation.path
        original = path.read_text()
        path.write_text(mutated(mutation, self.source))
        try:
            self.compile(tiers)
            done = 0
            while done < seed_limit:
                count = min(max(3 * done, FIRST_BATCH), seed_limit - done)
                for tier in tiers:
                    if failure := self.first_failure(tier, done + 1, count):
                        return (tier, *failure)
                done += count
            return None
        finally:
            path.write_text(original)


def catch_all(mutations, seed_limit):
    survivors = []
    with tempfile.TemporaryDirectory(prefix="holdfast-mutate-") as directory:
        copy = Copy(Path(directory))
        print("| mutation | the rule that it removes | tier | seed | what fails |")
        print("|---|---|---|---|---|", flush=True)
        for mutation in mutations:
            caught = copy.catch(mutation, seed_limit)
            if caught is None:
                survivors.append(mutation.name)
            cells = [f"`{mutation.name}`", mutation.rule, *(caught or ["", "", "SURVIVED"])]
            print("| " + " | ".join(map(str, cells)) + " |", flush=True)
    if survivors:
        raise Trouble(f"survived {seed_limit} seeds: {', '.join(survivors)}")
    print(f"caught {len(mutations)} of {len(mutations)} mutations")


def main():
    parser = argparse.ArgumentParser(prog="scripts/mutate", description=__doc__)
    parser.add_argument("names", nargs="*", metavar="MUTATION", help="all, if none is named")
    parser.add_argument("--seeds", type=int, default=64000, metavar="COUNT",
                        help="how many a mutation must survive to fail the run (%(default)s)")
    parser.add_argument("--check", action="store_true",
                        help="only check that each mutation still applies to the source")
    arguments = parser.parse_args()
    known = {mutation.name: mutation for mutation in MUTATIONS}
    if unknown := [name for name in arguments.names if name not in known]:
        parser.error(f"there is no mutation {unknown[0]}: choose from {', '.join(known)}")
    if arguments.seeds < 1:
        parser.error("--seeds takes 1 or more")
    chosen = [known[name] for name in arguments.names] or MUTATIONS
    try:
        for mutation in chosen:
            mutated(mutation, ROOT)
        if arguments.check:
            print(f"{len(chosen)} mutations apply")
        else:
            catch_all(chosen, arguments.seeds)
    except Trouble as trouble:
        sys.exit(f"scripts/mutate: {trouble}")


if __name__ == "__main__":
    main()
